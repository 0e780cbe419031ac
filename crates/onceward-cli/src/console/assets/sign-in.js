// Asks for a token, if the server wants one.
import { ApiError, signIn } from "./api.js";
import { fill, form, h } from "./dom.js";
import { brand } from "./shell.js";
import { failure, field } from "./widgets.js";

/** @param {unknown} error */
const isRefusal = (error) => error instanceof ApiError && error.status === 401;

/** Resolves once the server knows who the user is. */
export async function signedIn() {
  const problem = h("div");
  try {
    return await signIn();
  } catch (error) {
    if (!isRefusal(error)) fill(problem, failure(error));
  }
  const token = h("input", { name: "token", type: "password", required: true, pattern: "[ -~]+", autocomplete: "current-password" });
  await new Promise((resolve) => {
    /** @param {Record<string, string>} values */
    const attempt = (values) => signIn(values.token).then(resolve, (error) => {
      fill(problem, failure(isRefusal(error) ? "That token was not accepted." : error));
      token.select();
    });
    fill(document.body, h("main", { class: "sign-in" }, form({ class: "card stack" }, attempt,
      brand(),
      h("div", {}, h("h1", {}, "Sign in"), h("p", { class: "muted" }, "Use the secret of a token from [admin] in the config. Only this tab keeps it.")),
      field("Token", token),
      problem,
      h("button", { class: "button primary" }, "Sign in"),
    )));
    token.focus();
  });
}
