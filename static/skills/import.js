const form = document.getElementById("import");

// Otherwise choosing the same file again, after mending it, would not count as a change.
form.elements.file.addEventListener("click", ({ target }) => {
  target.value = "";
  document.getElementById("preview").replaceChildren();
});
// A new preview needs no acceptance yet, so only the last step is held to the form's rules.
form.addEventListener("htmx:confirm", ({ detail }) => {
  form.noValidate = detail.triggeringEvent.type !== "submit";
});
form.addEventListener("htmx:afterRequest", ({ detail }) => {
  form.noValidate = false;
  document.getElementById("unsent").hidden = detail.successful;
});
