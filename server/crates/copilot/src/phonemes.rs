//! Phonemes as one byte each, and letter-to-sound rules for words that CMUdict lacks.

use std::sync::LazyLock;

/// ARPAbet without stress, sorted.
const ARPABET: [&str; 39] = [
    "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH",
    "IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "T", "TH", "UH",
    "UW", "V", "W", "Y", "Z", "ZH",
];
/// Phonemes are numbered from 1; 0 is padding.
pub const SYMBOLS: usize = ARPABET.len() + 1;

/// `left[letters]right=phonemes`. For each letter, the first rule that fits wins. In a context,
/// `#` is the edge of the word, `V` a vowel, `C` a consonant, `E` one of e, i and y, and `M` the
/// "magic e" that lengthens a vowel: a consonant, then e, es, ed, er or ing at the end.
const RULES: &str = "\
    [augh]=AO,[air]=EH R,[ai]=EY,[ay]=EY,[au]=AO,[aw]=AO,[are]#=EH R,w[ar]=AO R,VC[ar]#=ER,[ar]V=EH R,\
    [ar]=AA R,[all]#=AO L,[alk]=AO K,C[able]#=AH B AH L,VC[age]#=IH JH,[a]tion=EY,[a]M=EY,[a]#=AH,\
    #[a]CV=AH,VC[a]=AH,VCC[a]=AH,w[a]=AA,[a]=AE,\
    m[b]#=,[bb]=B,[b]=B,\
    [chr]=K R,s[ch]=K,[ch]=CH,[ck]=K,[ci]a=SH,[ci]ou=SH,[cc]E=K S,[cc]=K,s[c]E=,[c]E=S,[c]=K,\
    [dge]=JH,[dd]=D,[d]=D,\
    [eau]=OW,[eigh]=EY,[ear]C=ER,[ear]=IH R,[ea]d=EH,[ea]=IY,[ee]=IY,[ei]=IY,[ey]=IY,[ew]=UW,[eu]=UW,\
    t[ed]#=IH D,d[ed]#=IH D,k[ed]#=T,p[ed]#=T,s[ed]#=T,h[ed]#=T,c[ed]#=T,#C[ed]#=EH D,[ed]#=D,\
    s[es]#=IH Z,c[es]#=IH Z,g[es]#=IH Z,h[es]#=IH Z,x[es]#=IH Z,z[es]#=IH Z,t[es]#=S,k[es]#=S,p[es]#=S,\
    [es]#=Z,[err]=EH R,[er]=ER,#C[e]#=IY,[e]#=,VC[e]ly#=,VC[e]ment=,VC[e]less=,VC[e]ful=,VC[e]ness=,\
    #r[e]CV=IH,#d[e]CV=IH,#b[e]CV=IH,[e]o=IY,VC[e]=AH,VCC[e]=AH,[e]=EH,\
    [ff]=F,[f]=F,\
    #[gh]=G,[gh]=,#[gn]=N,[gn]#=N,[gg]=G,[gu]E=G,#[g]i=G,[g]E=JH,[g]=G,\
    V[h]C=,V[h]#=,[h]=HH,\
    [igh]=AY,[ier]=IY ER,[ie]=IY,[ire]=AY ER,[ir]C=ER,[ir]#=ER,[ing]=IH NG,[i]nd#=AY,[i]ld#=AY,\
    t[i]ve=IH,[i]M=AY,[i]V=IY,[i]#=IY,[i]ty=AH,[i]=IH,\
    [j]=JH,#[kn]=N,[kk]=K,[k]=K,C[le]#=AH L,C[les]#=AH L Z,C[led]#=AH L D,[ll]=L,[l]=L,[mm]=M,[m]=M,\
    [n]ge=N,[ng]=NG,[n]k=NG,[nn]=N,[n]=N,\
    [ough]t=AO,[ough]=OW,[oo]k=UH,[oo]r=AO,[oo]=UW,[oa]=OW,[oi]=OY,[oy]=OY,[ous]#=AH S,[our]#=ER,\
    [our]=AO R,[ould]=UH D,[ou]=AW,[ow]#=OW,[ow]=AW,[oe]=OW,w[or]C=ER,VC[or]#=ER,VCC[or]#=ER,[or]=AO R,\
    [o]ld=OW,[o]M=OW,[o]#=OW,C[o]n#=AH,[o]CV=OW,[o]=AA,\
    [ph]=F,#[ps]=S,[pp]=P,[p]=P,[que]#=K,[qu]=K W,[q]=K,[rr]=R,[rh]=R,[r]=R,\
    [sch]C=SH,[sh]=SH,[ssion]=SH AH N,V[sion]=ZH AH N,[sion]=SH AH N,V[sure]=ZH ER,[ss]=S,V[s]V=Z,\
    t[s]#=S,k[s]#=S,p[s]#=S,f[s]#=S,u[s]#=S,i[s]#=S,[s]#=Z,[s]m=Z,[s]=S,\
    [tch]=CH,[tion]=SH AH N,[ti]a=SH,[ti]ou=SH,[ture]=CH ER,V[th]er=DH,[th]=TH,[tz]=T S,[tt]=T,[t]=T,\
    [ur]=ER,[ue]=UW,[ui]=UW,#[un]=AH N,[u]CV=UW,[u]V=UW,[u]#=UW,[u]=AH,\
    [v]=V,#[wr]=R,[wh]=W,[w]=W,#[x]=Z,[x]=K S,\
    #[y]=Y,#C[y]#=AY,#CC[y]#=AY,[y]#=IY,[y]M=AY,[y]V=IY,[y]=IH,[zz]=Z,[z]=Z";

struct Rule {
    left: &'static [u8],
    letters: &'static [u8],
    right: &'static [u8],
    phonemes: String,
}

static PARSED_RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let parse = |rule: &'static str| {
        let (left, rest) = rule.split_once('[')?;
        let (letters, rest) = rest.split_once(']')?;
        let (right, phonemes) = rest.split_once('=')?;
        Some(Rule {
            left: left.as_bytes(),
            letters: letters.as_bytes(),
            right: right.as_bytes(),
            phonemes: encode(phonemes),
        })
    };
    RULES.split(',').map(|rule| parse(rule).expect("every rule is well formed")).collect()
});

/// From ARPAbet names between spaces.
pub fn encode(arpabet: &str) -> String {
    arpabet
        .split(' ')
        .filter_map(|name| ARPABET.binary_search(&name).ok())
        .map(|n| char::from(n as u8 + 1))
        .collect()
}

pub fn letter_to_sound(word: &str) -> String {
    let letters: Vec<u8> = word.bytes().filter(u8::is_ascii_lowercase).collect();
    let (mut phonemes, mut at) = (String::new(), 0);
    while at < letters.len() {
        let applies = |rule: &&Rule| {
            letters[at..].strip_prefix(rule.letters).is_some_and(|rest| {
                let mut before = letters[..at].iter().rev();
                rule.left.iter().rev().all(|&class| fits(class, before.next()))
                    && (0..rule.right.len()).all(|n| match rule.right[n] {
                        b'M' => is_magic_e(rest),
                        class => fits(class, rest.get(n)),
                    })
            })
        };
        let rule = PARSED_RULES
            .iter()
            .filter(|rule| rule.letters[0] == letters[at])
            .find(applies)
            .expect("each letter has a rule with no context");
        phonemes += &rule.phonemes;
        at += rule.letters.len();
    }
    phonemes
}

fn fits(class: u8, letter: Option<&u8>) -> bool {
    let Some(letter) = letter else { return class == b'#' };
    match class {
        b'V' => b"aeiouy".contains(letter),
        b'C' => !b"aeiouy".contains(letter),
        b'E' => b"eiy".contains(letter),
        _ => class == *letter,
    }
}

fn is_magic_e(rest: &[u8]) -> bool {
    fits(b'C', rest.first()) && matches!(&rest[1..], b"e" | b"es" | b"ed" | b"er" | b"ing" | b"ely")
}
