// Plays a clip from the word that is clicked, and keeps a page from refreshing under its reader.

document.addEventListener("click", (event) => {
  const word = event.target instanceof Element && event.target.closest("[data-seconds]");
  const player = document.querySelector("audio");
  if (!(word instanceof HTMLElement) || !player) return;
  player.currentTime = Number(word.dataset.seconds);
  player.play();
});

document.addEventListener("htmx:before:request", (event) => {
  if (document.querySelector("#report details[open], #report :focus-visible")) event.preventDefault();
});
