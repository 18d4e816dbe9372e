// Send images to be taught, a few at a time, and say what came of it.

import * as api from "./api.js";
import { $, counted, note } from "./dom.js";

const BATCH_IMAGES = 16;
const BATCH_BYTES = 20e6;
const MOST_PROBLEMS_SHOWN = 3;

function* batches(images) {
  let [batch, bytes] = [[], 0];
  for (const image of images) {
    if (batch.length === BATCH_IMAGES || (batch.length && bytes + image.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(image);
    bytes += image.size;
  }
  if (batch.length) yield batch;
}

export function showProgress(done, total) {
  Object.assign($("teach-progress"), { value: done, max: total, hidden: done >= total });
}

/** Teach a map from labels to lists of images. */
export async function teachImages(groups) {
  const total = [...groups.values()].reduce((sum, images) => sum + images.length, 0);
  const [problems, moved] = [[], []];
  let [done, added, repeated] = [0, 0, 0];
  note($("teach-note"), "Teaching…");
  try {
    for (const [label, images] of groups) {
      for (const batch of batches(images)) {
        showProgress(done, total);
        const taught = await api.teach(label, batch).catch((error) => {
          if (error.disconnected) throw error;
          return { added: 0, repeated: 0, moved: [], errors: [error.message] };
        });
        [done, added, repeated] = [done + batch.length, added + taught.added, repeated + taught.repeated];
        problems.push(...taught.errors);
        moved.push(...taught.moved.map(({ before }) => (before ? `“${before}”` : "the backgrounds")));
      }
    }
  } finally {
    showProgress(1, 1);
    api.changed();
  }
  const what = groups.size === 1 ? `“${[...groups.keys()][0]}”` : counted(groups.size, "object");
  const lines = [`Taught ${counted(added, "image")} of ${what}.`];
  if (repeated) lines[0] += ` ${repeated} known already.`;
  if (moved.length) lines[0] += ` ${moved.length} moved from ${[...new Set(moved)].slice(0, MOST_PROBLEMS_SHOWN).join(", ")}.`;
  if (added + repeated + moved.length < total) lines[0] += ` ${total - added - repeated - moved.length} failed.`;
  lines.push(...problems.slice(0, MOST_PROBLEMS_SHOWN));
  if (problems.length > MOST_PROBLEMS_SHOWN) lines.push(`…and ${problems.length - MOST_PROBLEMS_SHOWN} more.`);
  note($("teach-note"), problems.length ? new Error(lines.join("\n")) : lines[0]);
}
