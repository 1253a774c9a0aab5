import { find, onAction, report, say, toast } from "./dom.js";
import { change, sessionUrl } from "./http.js";

/** A thumb is saved at once, and a second press takes it back. A comment can follow it. */
export function takeRatings(turns, chat) {
  const urlOf = (article) => `${sessionUrl(chat())}turns/${article.dataset.turn}/rating/`;
  const save = (article, thumb) => {
    const comment = find(".comment input", article).value;
    return change("POST", urlOf(article), { score: Number(thumb.value), comment });
  };

  onAction(turns, {
    async rate(thumb) {
      const article = thumb.closest(".turn");
      const [form, isTakenBack] = [find(".comment", article), thumb.ariaPressed === "true"];
      await (isTakenBack ? change("DELETE", urlOf(article)) : save(article, thumb));
      for (const each of article.querySelectorAll("[aria-pressed]")) {
        each.ariaPressed = each === thumb && !isTakenBack;
      }
      form.hidden = isTakenBack;
      if (isTakenBack) form.comment.value = "";
      else form.comment.focus();
    },
  });
  turns.addEventListener("submit", (event) => {
    event.preventDefault();
    const article = event.target.closest(".turn");
    const saving = save(article, find('[aria-pressed="true"]', article));
    saving.then(() => toast(say("rated")), report);
  });
}
