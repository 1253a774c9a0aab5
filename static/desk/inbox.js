// A suggestion and the list of all skills are two ways to set the same field.
const form = document.getElementById("choice");
const picker = form.elements.skill;
const suggestions = form.querySelectorAll("[data-skill]");

function showChoice() {
  for (const button of suggestions) button.ariaPressed = button.dataset.skill === picker.value;
}

if (picker) {
  for (const button of suggestions) {
    button.addEventListener("click", () => {
      picker.value = button.dataset.skill;
      picker.dispatchEvent(new Event("change"));
    });
  }
  django.jQuery(picker).on("change", showChoice); // select2 tells only jQuery
  showChoice();
}

form.querySelector("[data-tick-all]").addEventListener("change", ({ target }) => {
  for (const box of form.querySelectorAll("[name=turn]")) box.checked = target.checked;
});
