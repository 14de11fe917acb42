// The editor as an annotator meets it, in Chromium.

import { launch, signUp, visit } from "../browser/support.js";
import { Bench, report, spread } from "./support.js";

const CLIPS = 30;

export async function editor(rows, options) {
  const browser = await launch();
  await Bench.serving(options, [], (bench) => type(bench, browser, rows)).finally(() => browser.close());
}

async function type(bench, browser, rows) {
  bench.import("timed", rows.slice(0, CLIPS + 1).map(({ audio_filepath, gold }, id) => ({ id, audio_filepath, gold })));
  const page = await visit(browser, bench.links.setup, []);
  await signUp(page, "Timed lead");
  await page.goto(new URL("/projects/1/clips", page.url()).href);
  await page.getByRole("cell", { name: "waiting" }).first().waitFor({ state: "hidden", timeout: 1_200_000 });
  await page.getByRole("link", { name: "Transcribe" }).click();
  await page.getByText("Checked against the audio").waitFor();
  await page.evaluate(() => {
    const [times, audio] = [(window.times = { highlight: [], submit: [] }), document.querySelector("audio")];
    let [pressed, marks] = [0, 0];
    const painted = (list, since) => requestAnimationFrame(() => setTimeout(() => list.push(performance.now() - since)));
    addEventListener("keydown", (event) => (pressed = event.key === " " || event.key === "Enter" ? event.timeStamp : pressed), true);
    new MutationObserver(() => {
      const now = document.querySelectorAll("mark").length;
      if (now > marks) painted(times.highlight, pressed);
      marks = now;
    }).observe(document.getElementById("backdrop"), { childList: true });
    audio.addEventListener("canplay", () => audio.currentTime < 0.1 && pressed && painted(times.submit, pressed));
  });
  for (const { judgments: [{ text: typed }] } of rows.slice(0, CLIPS)) {
    const name = await page.locator("#clip-name").textContent();
    let text = "";
    for (const word of typed.replaceAll("?", "").split(/\s+/).filter(Boolean)) {
      text += `${word} `;
      const checked = page.waitForResponse((reply) => reply.url().endsWith("/check") && reply.request().postDataJSON().text === text);
      await page.keyboard.type(`${word} `, { delay: 10 });
      await checked;
      await page.waitForTimeout(20);
    }
    do await page.keyboard.press("Control+Enter");
    while (await page.getByRole("heading", { name, exact: true }).waitFor({ state: "hidden", timeout: 400 }).then(() => false, () => true));
    await page.waitForFunction(() => document.querySelector("audio").currentTime > 0.1);
  }
  const { highlight, submit } = await page.evaluate(() => window.times);
  report("keystroke to painted highlight", spread(highlight));
  report("submit to next clip ready", spread(submit));
}
