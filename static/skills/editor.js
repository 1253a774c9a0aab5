// The skill editor: problems and the preview follow the text, and unsaved text is not lost.
document.addEventListener("DOMContentLoaded", () => {
  const fields = document.querySelector("[data-checked-at]");
  if (!fields) return;
  const form = fields.form;
  let timer, latest;
  let isUnsaved = "unsaved" in fields.dataset;

  async function refresh() {
    const body = new FormData(form);
    body.delete("uploads");
    const asked = (latest = fetch(fields.dataset.checkedAt, { method: "POST", body }));
    // If this fails, saving still shows the same problems.
    const parts = await asked.then((response) => response.json()).catch(() => ({}));
    if (asked !== latest) return;
    for (const [name, html] of Object.entries(parts)) {
      form.querySelector(`[data-feedback="${name}"]`).innerHTML = html;
    }
  }

  function edited() {
    isUnsaved = true;
    clearTimeout(timer);
    timer = setTimeout(refresh, 400);
  }

  fields.addEventListener("input", edited);
  // Editing these leads to a check, so the server can start on it while the curator types.
  let prepared;
  for (const field of [form.elements.description, form.elements.examples]) {
    field.addEventListener("input", () => {
      const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
      prepared ??= fetch(fields.parentNode.dataset.preparedAt, { method: "POST", headers });
    });
  }
  // unfold names only the first of several files.
  fields.addEventListener("change", ({ target }) => {
    if (!target.files) return;
    const names = Array.from(target.files, (file) => file.name);
    target.closest("label").querySelector("[type=text]").value = names.join(", ");
  });
  // With no model, tools run in the order listed, so a new one goes last.
  django.jQuery("#id_required_tools")
    .on("select2:select", ({ target, params }) => {
      target.append(params.data.element);
      django.jQuery(target).trigger("change");
    })
    .on("change", edited);

  fields.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-insert]")) return;
    const replies = form.elements.replies;
    replies.setRangeText(target.textContent, replies.selectionStart, replies.selectionEnd, "end");
    replies.focus();
    edited();
  });

  document.addEventListener("submit", (event) => {
    const question = event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
    else if (question || event.target === form) isUnsaved = false;
  });
  window.addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
});
