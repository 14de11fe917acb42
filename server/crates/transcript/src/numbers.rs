//! English numbers, from digits to the ways they are said and back.

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
pub const SCALES: [(&str, u64); 5] = [
    ("trillion", 1_000_000_000_000),
    ("billion", 1_000_000_000),
    ("million", 1_000_000),
    ("thousand", 1_000),
    ("hundred", 100),
];
const IRREGULAR_ORDINALS: [(&str, &str); 7] = [
    ("one", "first"),
    ("two", "second"),
    ("three", "third"),
    ("five", "fifth"),
    ("eight", "eighth"),
    ("nine", "ninth"),
    ("twelve", "twelfth"),
];
/// Sign, unit and hundredth.
pub const CURRENCIES: [(&str, &str, &str); 3] =
    [("$", "dollar", "cents"), ("£", "pound", "pence"), ("€", "euro", "cents")];

fn cardinal(number: u64, and: bool) -> String {
    if let Some((name, size)) = SCALES.into_iter().find(|&(_, size)| number >= size) {
        let head = format!("{} {name}", cardinal(number / size, and));
        return match number % size {
            0 => head,
            rest if and && rest < 100 => format!("{head} and {}", cardinal(rest, and)),
            rest => format!("{head} {}", cardinal(rest, and)),
        };
    }
    match (number as usize / 10, number as usize % 10) {
        (0 | 1, _) => SMALL[number as usize].into(),
        (tens, 0) => TENS[tens - 2].into(),
        (tens, ones) => format!("{} {}", TENS[tens - 2], SMALL[ones]),
    }
}

fn ordinal(cardinal: &str) -> String {
    match IRREGULAR_ORDINALS.iter().find(|(word, _)| cardinal.ends_with(word)) {
        Some((word, ordinal)) => format!("{}{ordinal}", &cardinal[..cardinal.len() - word.len()]),
        None => with_ending(cardinal, "th"),
    }
}

fn with_ending(words: &str, ending: &str) -> String {
    words
        .strip_suffix('y')
        .map_or_else(|| format!("{words}{ending}"), |stem| format!("{stem}ie{ending}"))
}

fn digit_by_digit(digits: &str, zero: &str) -> String {
    let name = |digit| if digit == 0 { zero } else { SMALL[digit as usize] };
    digits.chars().filter_map(|digit| digit.to_digit(10)).map(name).collect::<Vec<_>>().join(" ")
}

/// "nineteen oh five", "three thirty".
fn in_pairs(high: u64, low: u64) -> String {
    let low = match low {
        0 => "hundred".into(),
        1..10 => format!("oh {}", cardinal(low, false)),
        _ => cardinal(low, false),
    };
    format!("{} {low}", cardinal(high, false))
}

fn whole(digits: &str) -> Vec<String> {
    let mut readings = Vec::new();
    let is_amount = digits.len() <= 15 && (digits.len() == 1 || !digits.starts_with('0'));
    if let Some(number) = digits.parse::<u64>().ok().filter(|_| is_amount) {
        readings.extend([cardinal(number, false), cardinal(number, true)]);
        let with_article = readings
            .iter()
            .filter_map(|reading| Some(format!("a {}", reading.strip_prefix("one ")?)));
        readings.extend(with_article.collect::<Vec<_>>());
        if (100..10_000).contains(&number) {
            let is_year = (1100..2000).contains(&number) || (2010..2100).contains(&number);
            readings.insert(
                if is_year { 0 } else { readings.len() },
                in_pairs(number / 100, number % 100),
            );
        }
        if number > 1100 && number < 10_000 && number % 100 != 0 {
            let (high, low) = (cardinal(number / 100, false), cardinal(number % 100, false));
            readings.extend([format!("{high} hundred and {low}"), format!("{high} hundred {low}")]);
        }
    }
    readings.extend([digit_by_digit(digits, "zero"), digit_by_digit(digits, "oh")]);
    readings
}

/// The ways to say a word that starts with a digit, the usual one first.
pub fn readings(word: &str) -> Vec<String> {
    let (number, ending) = word.split_at(
        word.find(|c: char| !c.is_ascii_digit() && !".,:".contains(c)).unwrap_or(word.len()),
    );
    let number = number.replace(',', "");
    let clock = number
        .split_once(':')
        .and_then(|(hour, minute)| Some((hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?)));
    let mut readings = match (clock, number.split_once('.')) {
        (Some((hour, 0)), _) => {
            let hour = cardinal(hour.into(), false);
            vec![format!("{hour} o'clock"), format!("{hour} hundred"), hour]
        }
        (Some((hour, minute)), _) => vec![in_pairs(hour.into(), minute.into())],
        (None, Some((units, fraction))) => {
            let units = &whole(units)[0];
            let said = |zero| format!("point {}", digit_by_digit(fraction, zero));
            let mut readings =
                vec![format!("{units} {}", said("zero")), format!("{units} {}", said("oh"))];
            readings.extend((units == "zero").then(|| said("zero")));
            readings.extend((fraction == "5").then(|| format!("{units} and a half")));
            readings
                .extend((fraction.len() == 2).then(|| format!("{units} {}", whole(fraction)[0])));
            readings
        }
        (None, None) => whole(&number),
    };
    match ending {
        "st" | "nd" | "rd" | "th" => readings.iter().map(|reading| ordinal(reading)).collect(),
        "s" | "'s" => readings.iter().map(|reading| with_ending(reading, "s")).collect(),
        "" => {
            // "May 5" is said "May fifth".
            if number.parse().is_ok_and(|day: u8| (1..=31).contains(&day)) {
                readings.push(ordinal(&readings[0]));
            }
            readings
        }
        _ => readings.iter().map(|reading| format!("{reading} {ending}")).collect(),
    }
}

/// The ways to say an amount such as `25.50`, with a scale such as "million" or none.
pub fn money(amount: &str, scale: Option<&str>, unit: &str, hundredth: &str) -> Vec<String> {
    let amount = amount.strip_suffix(".00").unwrap_or(amount);
    let split = amount.split_once('.').filter(|(_, cents)| cents.len() == 2 && scale.is_none());
    if let Some((units, Ok(cents))) = split.map(|(units, cents)| (units, cents.parse())) {
        let cents = cardinal(cents, false);
        if units == "0" {
            return vec![format!("{cents} {hundredth}")];
        }
        let with_cents = |units: String| {
            [
                format!("{units} and {cents} {hundredth}"),
                format!("{units} {cents} {hundredth}"),
                format!("{units} {cents}"),
            ]
        };
        return money(units, None, unit, hundredth).into_iter().flat_map(with_cents).collect();
    }
    let scale = scale.map_or(String::new(), |scale| format!(" {scale}"));
    let mut amounts = readings(amount);
    amounts.extend((amount == "1").then(|| "a".to_string()));
    // "a 25 dollar bill" has no plural, and the unit often goes unsaid.
    let plural = if amount == "1" && scale.is_empty() { "" } else { "s" };
    let units = [format!(" {unit}{plural}"), format!(" {unit}"), String::new()];
    units
        .iter()
        .flat_map(|unit| {
            amounts.iter().map(|amount| format!("{amount}{scale}{unit}")).collect::<Vec<_>>()
        })
        .collect()
}

fn value(word: &str) -> Option<u64> {
    let small = SMALL.iter().position(|name| *name == word);
    small
        .or_else(|| Some(10 * (2 + TENS.iter().position(|name| *name == word)?)))
        .map(|value| value as u64)
}

pub fn is_number_word(word: &str) -> bool {
    value(word).is_some()
}

/// The number that the first words say, and how many words that takes.
pub fn parse(words: &[impl AsRef<str>]) -> Option<(u64, usize)> {
    value(words.first()?.as_ref())?;
    let (mut done, mut group, mut best) = (0_u64, 0_u64, None);
    let (mut said, mut year) = (String::new(), 0_u64);
    for (count, word) in (1..).zip(words.iter().take(32).map(AsRef::as_ref)) {
        match (value(word), SCALES.iter().find(|(name, _)| *name == word)) {
            (Some(value), _) => group = group.saturating_add(value),
            (_, Some((_, 100))) => group = group.saturating_mul(100),
            (_, Some((_, size))) => {
                (done, group) = (done.saturating_add(group.saturating_mul(*size)), 0)
            }
            _ if matches!(word, "and" | "oh") => {}
            _ => break,
        }
        year += value(word).unwrap_or(0) * if count == 1 { 100 } else { 1 };
        said += if count == 1 { "" } else { " " };
        said += word;
        // Summing accepts any jumble, so a number counts only if it is said just this way.
        let total = done.saturating_add(group);
        if said == cardinal(total, false) || said == cardinal(total, true) {
            best = Some((total, count));
        } else if (1300..2100).contains(&year) && said == in_pairs(year / 100, year % 100) {
            best = Some((year, count));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_readings_that_people_use() {
        for (written, said) in [
            ("1905", "nineteen oh five"),
            ("1,250", "one thousand two hundred and fifty"),
            ("120", "a hundred twenty"),
            ("21st", "twenty first"),
            ("1980s", "nineteen eighties"),
            ("7:05", "seven oh five"),
            ("3.14", "three point one four"),
            ("007", "oh oh seven"),
            ("5pm", "five pm"),
        ] {
            assert!(readings(written).contains(&said.into()), "{written}: {:?}", readings(written));
        }
        assert_eq!(money("3.50", None, "dollar", "cents")[0], "three dollars and fifty cents");
        assert_eq!(money("2", Some("million"), "pound", "pence")[0], "two million pounds");
    }

    #[test]
    fn the_usual_reading_parses_back() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let digits = rng.u32(1..14);
            let number = rng.u64(..10_u64.pow(digits));
            let said = &readings(&number.to_string())[0];
            let words: Vec<&str> = said.split(' ').collect();
            // "eleven fifteen" and "twelve thirty" are more often times than years.
            if !(1100..1300).contains(&number) {
                assert_eq!(parse(&words), Some((number, words.len())), "{said}");
            }
        }
        assert_eq!(parse(&["two", "three"]), Some((2, 1)));
    }
}
