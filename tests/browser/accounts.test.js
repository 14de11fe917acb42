// Single sign-on against a real OpenID Connect provider on loopback, and the pages that look after accounts.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import Provider from "oidc-provider";
import { ROOT, Server, assertAccessible, launch, signUp, visit } from "./support.js";

const SECRET = "a secret: with +/= in it";

test("people sign in through a provider, and a lead resets, deactivates and deletes", async (t) => {
  const site = createServer().listen(0, "127.0.0.1");
  await once(site, "listening");
  // Another host name than htec's, so that the browser comes back from another site.
  const issuer = `http://localhost:${site.address().port}`;
  const server = new Server();
  server.run("import", join(ROOT, "server/demo/20.opus"), "--project", "calls");
  await server.start("--models", "nowhere", "--oidc-issuer", issuer, "--oidc-client-id", "htec", "--oidc-client-secret", SECRET);
  const [browser, faults, home] = [await launch(), [], server.links.home];
  t.after(async () => {
    await browser.close();
    await server.remove();
    site.close();
  });

  const provider = new Provider(issuer, {
    clients: [{ client_id: "htec", client_secret: SECRET, redirect_uris: [`${home}/sign-in/provider/return`] }],
    claims: { email: ["email"], profile: ["name"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: sub, email: `${sub}@example.org` }) }),
  });
  let atKeyboard;
  site.on("request", async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
    const grant = new provider.Grant({ accountId: atKeyboard, clientId: "htec" });
    grant.addOIDCScope("openid email profile");
    await provider.interactionFinished(request, response, { login: { accountId: atKeyboard }, consent: { grantId: await grant.save() } });
  });
  const viaProvider = async (person, url) => {
    atKeyboard = person;
    const page = await visit(browser, url, faults);
    await page.getByRole("link", { name: "with single sign-on" }).click();
    return page;
  };
  const look = async (page, name) => {
    await assertAccessible(page);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  };

  const lead = await visit(browser, server.links.setup, faults);
  await look(lead, "join");
  await signUp(lead, "lead");
  await (await viaProvider("lead", `${home}/sign-in`)).getByText("You have no account here").waitFor();
  await lead.goto(`${home}/account`);
  await look(lead, "account");
  await lead.getByRole("link", { name: "Connect single sign-on" }).click();
  await lead.getByText("You can sign in with single sign-on").waitFor();
  await (await viaProvider("lead", `${home}/audit`)).getByText("connected the provider").waitFor();

  await lead.goto(`${home}/projects/1/people`);
  await lead.getByLabel("Who it is for").fill("first\nsecond");
  await lead.getByRole("button", { name: "Make invitation link" }).click();
  const rows = (await lead.getByLabel("Invitation links").textContent()).trim().split("\n").map((row) => row.split("\t"));
  assert.deepEqual(rows.map(([name]) => name), ["first", "second"]);
  await look(lead, "people");
  const annotator = await viaProvider("first", rows[0][1]);
  await annotator.waitForURL("**/projects/1/transcribe");

  const stranger = await visit(browser, `${home}/sign-in`, faults);
  const departure = await stranger.request.get(`${home}/sign-in/provider`, { maxRedirects: 0 });
  const state = new URL(departure.headers().location).searchParams.get("state");
  for (const [query, status] of [["state=another&code=x", 422], [`state=${state}&error=access_denied`, 422], [`state=${state}&code=x`, 503]]) {
    assert.equal((await stranger.goto(`${home}/sign-in/provider/return?${query}`)).status(), status);
  }

  await lead.emulateMedia({ colorScheme: "dark" });
  await lead.getByRole("link", { name: "Accounts" }).click();
  await lead.getByRole("button", { name: "Deactivate" }).click();
  await lead.getByText("Nothing: deactivated").waitFor();
  await annotator.reload();
  await annotator.getByRole("link", { name: "with single sign-on" }).click();
  await annotator.getByText("has been deactivated").waitFor();
  await lead.getByRole("button", { name: "Reactivate" }).click();
  await lead.getByRole("button", { name: "Make reset link" }).click();
  await annotator.goto(await lead.getByLabel("Reset link").textContent());
  await look(lead, "accounts");
  await look(annotator, "reset");
  await annotator.getByLabel("New password").fill("correct horse battery");
  await annotator.getByRole("button", { name: "Set password" }).click();
  await annotator.waitForURL("**/projects/1/transcribe");

  await lead.goto(`${home}/projects/1/clips?name=20`);
  await look(lead, "clips");
  await lead.getByRole("link", { name: "Delete 20" }).click();
  await lead.getByText("Its audio is deleted too").waitFor();
  await look(lead, "delete-clip");
  await lead.getByRole("button", { name: "Delete for good" }).click();
  await lead.getByRole("link", { name: "Settings" }).click();
  await lead.getByRole("link", { name: "Delete" }).click();
  await lead.getByLabel("Type the project's name").fill("calls");
  await look(lead, "delete-project");
  await lead.getByRole("button", { name: "Delete for good" }).click();
  await lead.getByText("Start by creating a project").waitFor();
  await lead.goto(`${home}/audit`);
  await look(lead, "audit");
  assert.deepEqual(faults, []);
});
