use toolward_sdk::{Json, data, tool};

const PRAISE: &[&str] = &["excellent", "fast", "fine", "glad", "good", "great", "happy", "love", "perfect", "thanks"];
const BLAME: &[&str] = &[
    "angry",
    "awful",
    "bad",
    "broken",
    "chipped",
    "cracked",
    "damaged",
    "disappointed",
    "late",
    "missing",
    "slow",
    "terrible",
    "unhappy",
    "useless",
    "wrong",
];
const NEGATIONS: &[&str] = &["hardly", "never", "no", "not"];

#[data]
#[serde(rename_all = "snake_case")]
pub enum Mood {
    Positive,
    Neutral,
    Negative,
}

#[data]
pub struct Sentiment {
    mood: Mood,
    /// Words of praise, less words of blame.
    score: i32,
}

/// Rates the mood of an English message, from a short list of words.
#[tool(risk = "safe", idempotent)]
pub fn sentiment_analysis(text: String) -> Json<Sentiment> {
    let mut score = 0;
    // A negation turns the next rated word of its clause round.
    for clause in text.to_lowercase().replace('’', "'").split(['.', ',', ';', '!', '?']) {
        let mut sign = 1;
        for word in clause.split(|c: char| !c.is_alphabetic() && c != '\'') {
            let rating = i32::from(PRAISE.contains(&word)) - i32::from(BLAME.contains(&word));
            if NEGATIONS.contains(&word) || word.ends_with("n't") {
                sign = -1;
            } else if rating != 0 {
                score += std::mem::replace(&mut sign, 1) * rating;
            }
        }
    }
    let mood = match score {
        1.. => Mood::Positive,
        0 => Mood::Neutral,
        ..0 => Mood::Negative,
    };
    Json(Sentiment { mood, score })
}
