// Approves a round of $ROUNDS, starts a rollout from the form and approves its waves, and opens the plan in $FILE.

import assert from "node:assert/strict";
import { axe, finish, open, press } from "./browser.mjs";

const page = await open(process.env.TOKEN, `/app/acme/workspaces/levels/runs/${process.env.ROUNDS}`);
const sees = (text) => page.getByText(text).first().waitFor();

async function confirm(name) {
  await press(page, name);
  await press(page, name);
}

async function isAccessible() {
  await page.evaluate(axe);
  const { violations } = await page.evaluate(() => window.axe.run());
  assert.deepEqual(
    violations.map((it) => `${it.id}: ${it.nodes[0].html}`),
    [],
  );
  if (process.env.CRATON_SCREENSHOTS) {
    await page.screenshot({ path: `${process.env.CRATON_SCREENSHOTS}/staging-${Date.now()}.png`, fullPage: true });
  }
}

await sees("Deferred to a later round");
await page.getByRole("button", { name: "Approve: add 1" }).waitFor();
await press(page, "Approve: add 1");
await page.getByRole("link", { name: "Go on to the next round" }).click();
await sees("This is round 2.");
await sees("terraform_data.third: its `for_each`");

await page.goto("/app/acme/workspaces/fleet/runs/new");
await page.getByLabel("Replace these rather than update them").fill("terraform_data.*");
await page.getByLabel("Replace in waves").fill("1,100%");
await page.getByLabel("Ask before each wave's old objects go").check();
await press(page, "Start the run");
for (const text of ["Wave 2 makes 2 new", "first cause: var.image", "because it passes through local.release"]) {
  await sees(text);
}
await isAccessible();
await page.getByRole("button", { name: "Approve: replace 3" }).waitFor();
await confirm("Approve: replace 3");
for (const wave of [1, 2]) {
  await page.getByRole("button", { name: `Approve wave ${wave}` }).waitFor();
  await confirm(`Approve wave ${wave}`);
}
await page.locator("#run-status").getByText("Applied").waitFor();

// The run's page may still be asking for news.
await page.goto("about:blank");
const requests = [];
page.on("request", (request) => requests.push(request.url()));
await page.goto(process.env.FILE);
await page.locator("#drawing .canvas").getByText("3 to replace").waitFor();
await sees("because var.image");
await isAccessible();
assert.deepEqual(requests, [process.env.FILE]);
await finish();
