// An OAuth provider on loopback for sign_in.py. It takes any login and password, and prints its issuer.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider, { errors } from "oidc-provider";

const [audience] = process.argv.slice(2);
const groups = { alice: ["analysts"] };
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  jwks: { keys: [key] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", "offline_access", "sql"],
  pkce: { required: () => true },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: (_, { accountId }) => ({ email: `${accountId}@example.com`, groups: groups[accountId] ?? [] }),
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_, resource) {
        if (resource !== audience) throw new errors.InvalidTarget();
        return { scope: "sql", accessTokenFormat: "jwt" };
      },
    },
  },
});
server.on("request", provider.callback());
console.log(`issuer ${issuer}`);
