//! Cuts a long recording at its pauses. It works on peaks, so six hours take 2 MB.

use std::ops::Range;

use crate::{PEAKS_A_SECOND, RATE};

const SECOND: usize = PEAKS_A_SECOND as usize;
/// Silence this long is left out, but for a margin on either side.
const LONG_SILENCE: usize = 2 * SECOND;
const MARGIN: usize = SECOND / 2;
/// Peaks are square roots, so this is 40 dB below the recording's loud speech.
const SILENCE_RATIO: u8 = 10;

/// Segments of at most `longest_seconds`, in frames. They adjoin, except around long silences.
pub fn segments(peaks: &[u8], length: u64, longest_seconds: u32) -> Vec<Range<u64>> {
    let longest = longest_seconds.max(1) as usize * SECOND;
    let frame = |peak: usize| (peak as u64 * u64::from(RATE / PEAKS_A_SECOND)).min(length);
    let mut found = Vec::new();
    for Range { mut start, end } in sounding(peaks) {
        while end - start > longest {
            let places = start + longest / 3..(start + longest).min(end - longest / 6);
            let cut = places.min_by_key(|&place| loudness(peaks, place)).unwrap_or(start + longest);
            found.push(frame(start)..frame(cut));
            start = cut;
        }
        found.push(frame(start)..frame(end));
    }
    found
}

/// Low in a pause, and lowest in the middle of a long one.
fn loudness(peaks: &[u8], place: usize) -> usize {
    let mean = |reach: usize| {
        let around = &peaks[place.saturating_sub(reach)..peaks.len().min(place + reach)];
        1000 * around.iter().map(|&peak| usize::from(peak)).sum::<usize>() / around.len()
    };
    mean(SECOND / 10) + mean(SECOND / 4) + mean(SECOND / 2)
}

/// What lies between the long silences.
fn sounding(peaks: &[u8]) -> Vec<Range<usize>> {
    let mut sorted = peaks.to_vec();
    sorted.sort_unstable();
    let silence =
        sorted.get(peaks.len() - peaks.len().div_ceil(200)).map_or(0, |loud| loud / SILENCE_RATIO);
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for place in (0..peaks.len()).filter(|&place| peaks[place] > silence) {
        let end = peaks.len().min(place + MARGIN);
        match stretches.last_mut() {
            Some(last) if place + MARGIN < last.end + LONG_SILENCE => last.end = end,
            _ => stretches.push(place.saturating_sub(MARGIN)..end),
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sound_lands_in_one_segment_and_cuts_fall_in_pauses() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..30 {
            let mut peaks = Vec::new();
            for _ in 0..rng.usize(..40) {
                peaks.extend((0..rng.usize(20..600)).map(|_| rng.u8(60..200)));
                let (pause, level) = if rng.u8(..6) == 0 {
                    (rng.usize(300..3000), 0)
                } else {
                    (rng.usize(40..90), 30)
                };
                peaks.extend(std::iter::repeat_n(level, pause));
            }
            let found = segments(&peaks, peaks.len() as u64 * 160, 20);
            let found: Vec<_> = found
                .iter()
                .map(|span| span.start as usize / 160..span.end as usize / 160)
                .collect();
            assert!(found.iter().all(|span| (1..=2000).contains(&span.len())));
            assert!(found.iter().all(|span| peaks[span.end - 1] <= 30
                && peaks[span.clone()].iter().any(|&peak| peak > 0)));
            for place in (0..peaks.len()).filter(|&place| peaks[place] > 0) {
                assert_eq!(found.iter().filter(|span| span.contains(&place)).count(), 1);
            }
        }
    }
}
