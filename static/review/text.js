// The text under review, and the places in it where versions differ.

/**
 * @typedef {object} Site
 * @property {number} start in UTF-16 units, once it is in a `Reviewed`
 * @property {number} end
 * @property {[number, number] | null} seconds
 * @property {{ text: string, by: string[] }[]} readings
 * @property {number[]} [also] the readings that are right too
 * @property {boolean} [isSeen]
 */

export class Reviewed {
  /**
   * @param {string} text
   * @param {Site[]} sites
   */
  constructor(text, sites) {
    this.text = text;
    this.sites = sites;
  }

  /**
   * @param {string} text
   * @param {Site[]} sites with the server's offsets, which are code points
   */
  static fromServer(text, sites) {
    const units = [0];
    for (const letter of text) units.push(units[units.length - 1] + letter.length);
    return new Reviewed(text, sites.map((site) => ({ ...site, start: units[site.start], end: units[site.end] })));
  }

  /** @param {Site} site */
  at(site) {
    return this.text.slice(site.start, site.end);
  }

  /**
   * Follows typing. What is typed in or beside the site `owner` becomes part of it.
   * @param {string} text
   * @param {Site} [owner]
   */
  retype(text, owner) {
    const shortest = Math.min(text.length, this.text.length);
    let [start, kept] = [0, 0];
    while (start < shortest && text[start] === this.text[start]) start++;
    while (kept < shortest - start && text.at(-1 - kept) === this.text.at(-1 - kept)) kept++;
    const end = this.text.length - kept;
    const isOwned = owner && owner.start <= end && start <= owner.end;
    this.#replace(start, end, text.slice(start, text.length - kept), isOwned ? owner : undefined);
  }

  /**
   * Puts one of its readings at a site, with the spaces that it needs.
   * @param {Site} site
   * @param {number} reading
   */
  take(site, reading) {
    const words = site.readings[reading].text;
    const [before, after] = [this.text.slice(0, site.start), this.text.slice(site.end)];
    const isNew = site.start === site.end && words !== "";
    const left = isNew && /\S$/.test(before) ? " " : "";
    const right = isNew && /^[\p{L}\p{N}]/u.test(after) ? " " : "";
    const isGone = site.start < site.end && words === "";
    const start = site.start - (isGone && before.endsWith(" ") ? 1 : 0);
    const end = site.end + (isGone && start === site.start && after.startsWith(" ") ? 1 : 0);
    this.#replace(start, end, left + words + right, site);
    [site.start, site.end] = [start + left.length, start + left.length + words.length];
    site.also = site.also?.filter((other) => other !== reading);
  }

  /** The places where the reviewer has allowed more than one reading, in code points. */
  alternatives() {
    const points = (/** @type {number} */ units) => [...this.text.slice(0, units)].length;
    return this.sites.flatMap((site) => {
      const texts = new Set([this.at(site), ...(site.also ?? []).map((reading) => site.readings[reading].text)]);
      const options = [...texts].map((text) => ({ text, weight: 1 / texts.size }));
      return texts.size > 1 ? [{ start: points(site.start), end: points(site.end), options }] : [];
    });
  }

  /**
   * @param {number} start
   * @param {number} end
   * @param {string} words
   * @param {Site} [owner]
   */
  #replace(start, end, words, owner) {
    this.text = this.text.slice(0, start) + words + this.text.slice(end);
    const shift = words.length - (end - start);
    const ownerAt = owner ? this.sites.indexOf(owner) : Infinity;
    this.sites.forEach((site, place) => {
      const stays = (/** @type {number} */ edge) => (edge > end ? edge + shift : Math.min(edge, start));
      const moves = (/** @type {number} */ edge) => (edge < start ? edge : Math.max(edge, end) + shift);
      if (site === owner) [site.start, site.end] = [Math.min(site.start, start), Math.max(site.end, end) + shift];
      else [site.start, site.end] = [site.start, site.end].map(place < ownerAt ? stays : moves);
    });
  }
}
