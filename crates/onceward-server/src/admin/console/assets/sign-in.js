// Asks for a token, unless the tab has one or a link brought one.
import { ApiError, signIn } from "./api.js";
import { fill, form, h } from "./dom.js";
import { brand } from "./shell.js";
import { failure, field } from "./widgets.js";

/** @param {unknown} error */
const isUnauthorized = (error) => error instanceof ApiError && error.status === 401;

/** @param {unknown} error */
const explained = (error) => failure(isUnauthorized(error) ? "That token was not accepted." : error);

/** The token of a link such as the demo's. It is in the fragment, which browsers never send. */
const linkedToken = () => /^#token=([!-~]+)$/.exec(location.hash)?.[1];

/** Resolves once the server knows who the user is. */
export async function signedIn() {
  const problem = h("div");
  const linked = linkedToken();
  if (linked) history.replaceState(null, "", "#/");
  // A link that is pasted into an open tab changes only the fragment.
  addEventListener("hashchange", () => linkedToken() && location.reload());
  try {
    return await signIn(linked);
  } catch (error) {
    if (linked || !isUnauthorized(error)) fill(problem, explained(error));
  }
  const token = h("input", { name: "token", type: "password", required: true, pattern: "[ -~]+", autocomplete: "current-password" });
  await new Promise((resolve) => {
    /** @param {Record<string, string>} values */
    const attempt = (values) => signIn(values.token).then(resolve, (error) => {
      fill(problem, explained(error));
      token.select();
    });
    fill(document.body, h("main", { class: "sign-in" }, form({ class: "card stack" }, attempt,
      brand(),
      h("div", {}, h("h1", {}, "Sign in"), h("p", { class: "muted" }, "Use the secret of a token from [admin] in the config or, if it has none, the one in the file onceward.token. Only this tab keeps it.")),
      field("Token", token),
      problem,
      h("button", { class: "button primary" }, "Sign in"),
    )));
    token.focus();
  });
}
