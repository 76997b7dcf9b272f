import { expect, test } from "./fixtures";

test("the receiver serves the UI under a strict policy", async ({ page }) => {
  const response = await page.goto("#/map");
  expect(response?.headers()["content-security-policy"]).toContain("default-src 'none'");
  await expect(page.getByRole("link", { name: "Service map" })).toBeVisible();
});
