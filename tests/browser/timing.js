// Times the editor as an annotator meets it. Usage: node timing.js MANIFEST
// Each row of the manifest has `audio_filepath`, and in `typed` a transcription with errors.

import { readFileSync } from "node:fs";
import { Server, launch, signUp, visit } from "./support.js";

const manifest = process.argv[2];
const rows = readFileSync(manifest, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const [server, browser] = [await new Server().start(), await launch()];
try {
  server.run("import", manifest, "--project", "timed");
  const page = await visit(browser, server.links.setup, []);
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
  for (const { typed } of rows.slice(0, -1)) {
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
  for (const [what, times] of Object.entries(await page.evaluate(() => window.times))) {
    const at = (share) => Math.round(times.toSorted((a, b) => a - b)[Math.floor(share * (times.length - 1))]);
    console.log(JSON.stringify({ what, count: times.length, median_ms: at(0.5), p95_ms: at(0.95) }));
  }
} finally {
  await browser.close();
  await server.remove();
}
