import assert from "node:assert/strict";
import { test } from "node:test";
import { difference, replay, toPoints, toUnits, wordAt } from "../../static/editor/text.js";

test("the logged edits always rebuild the text, wherever the carets are said to be", () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  const random = () => Array.from({ length: below(6) }, () => ["a", "a", " ", "😀", "😁", "\u0301"][below(6)]).join("");
  const events = [];
  let text = "";
  for (let step = 0; step < 2_000; step++) {
    const next = random();
    events.push({ type: "edit", ...difference(text, next, below(8), below(toPoints(next) + 1)) });
    text = next;
    assert.equal(replay(events), text);
    assert.equal(toUnits(text, toPoints(text)), text.length);
  }
});

test("the caret settles which of two equal letters was typed", () => {
  assert.deepEqual(difference("to do", "to to do", 3, 6), { start: 3, end: 3, text: "to " });
  assert.deepEqual(wordAt("😀 don't go", 4), { start: 2, end: 7 });
});
