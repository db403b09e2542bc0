// An OpenID provider on loopback. Its sign-in page takes any `sub`, and the claims to make of them.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const PAGE = `<!doctype html><title>Provider</title>
<form method="post"><input name="sub"><input name="claims"><button>Continue</button></form>`;
const accounts = new Map();
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://localhost:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [{ client_id: "memo", client_secret: "its secret", redirect_uris: ["http://testserver/login/sso/callback"] }],
  claims: { email: ["email", "email_verified"], profile: ["preferred_username", "groups", "realm_access"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (context, sub) => ({ accountId: sub, claims: () => ({ ...accounts.get(sub), sub }) }),
});
// Each test's site has another port.
provider.Client.prototype.redirectUriAllowed = (address) => new URL(address).pathname === "/login/sso/callback";
const handle = provider.callback();

server.on("request", async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return handle(request, response);
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(PAGE);
  const form = new URLSearchParams(await text(request));
  const accountId = form.get("sub");
  accounts.set(accountId, JSON.parse(form.get("claims")));
  const grant = new provider.Grant({ accountId, clientId: "memo" });
  grant.addOIDCScope("openid email profile");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
});
console.log(issuer);
