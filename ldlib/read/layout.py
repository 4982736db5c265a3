"""Which column of a GWAS file holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ldlib.errors import InputError, suggest
from ldlib.read.formats import FORMATS, PAIRED_ALLELES, PLAIN, SYNONYMS, Format
from ldlib.read.text import simple

EFFECTS = ("z", "beta", "odds_ratio", "t")
P_VALUES = ("log10_p", "ln_p", "p", "log_p")
KNOWN = {simple(word) for words in SYNONYMS.values() for word in words.split()}
KNOWN |= {simple(word) for form in FORMATS for word in re.split(r"[ |]", form.signature)}
# Naming one column of a group sets aside whichever others would have been found.
_RIVALS = ((*EFFECTS, "chi_square"), P_VALUES, ("frequency", "maf"), ("n_effective", "half_n_effective"))
_GCTA = ["snp", "a1", "a2", "freq", "b", "se", "p", "n"]


@dataclass(frozen=True)
class Layout:
    source: str
    format: Format
    columns: dict[str, int]  # from the keys of SYNONYMS to places in the header
    names: Sequence[str]
    chosen: Mapping[str, str | None]  # what the user named

    def __getitem__(self, role: str) -> str:
        return self.names[self.columns[role]]

    def __contains__(self, role: str) -> bool:
        return role in self.columns


def pick_study(source: str, studies: Sequence[str], study: str | None) -> str:
    """The trait or ancestry to read from a file that may hold several."""
    matches = [name for name in studies if study is None or name.lower() == str(study).lower()]
    if len(matches) != 1:
        asked = "holds several studies" if study is None else f"has no study {study!r}"
        remedy = f"Set `study` to one of: {', '.join(studies)}" if studies else "Leave `study` out"
        raise InputError(f"{source} {asked}. {remedy}.")
    return matches[0]


def _keys(source: str, names: Sequence[str], study: str | None, effect_named: bool) -> list[str]:
    """Simple column names. Where studies are told apart by a suffix, as in beta_EUR, the chosen one loses it."""
    keys = [re.sub(r"^(frq[au])\d+$", r"\1", simple(name)) for name in names]
    if ".ma." in f"{source.lower()}." and len(keys) == len(_GCTA) and set(keys) != set(_GCTA):
        return _GCTA  # GCTA reads by position
    effects = {simple(word) for role in EFFECTS for word in SYNONYMS[role].split()}
    suffixes = [found[1] for name in names if (found := re.fullmatch(r"(?i)(?:beta|z|or)[._](.+)", name))]
    studies = [suffix for suffix in dict.fromkeys(suffixes) if simple(suffix) not in KNOWN or suffix.lower() == "n"]
    if study is None and (effect_named or effects & set(keys) or "hmeffectallele" in keys or not studies):
        return keys
    suffix = re.compile(rf"(?i)[._]{re.escape(pick_study(source, studies, study))}$")
    own = {i: simple(suffix.sub("", name)) for i, name in enumerate(names) if suffix.search(name)}
    return [own.get(i, "" if key in own.values() else key) for i, key in enumerate(keys)]


def find_layout(source: str, names: Sequence[str], chosen: Mapping[str, str | None], study: str | None) -> Layout:
    """Recognise the format from the whole header, then place each column. `chosen` overrides anything."""
    columns: dict[str, int] = {}
    for role, name in chosen.items():
        if role not in SYNONYMS:
            raise InputError(f"`columns` has no key {role!r}. {suggest(role, SYNONYMS)}")
        if name is not None:
            places = [i for i, other in enumerate(names) if other == name]
            places = places or [i for i, other in enumerate(names) if simple(other) == simple(str(name))]
            if len(places) != 1:
                raise InputError(f"{source} has {len(places) or 'no'} columns called {name!r}. {suggest(name, names)}")
            columns[role] = places[0]
    if len(set(columns.values())) < len(columns):
        raise InputError(f"`columns` gives one column of {source} two meanings. Name each column once.")
    keys = _keys(source, names, study, any(role in columns for role in EFFECTS))

    def fits(form: Format) -> bool:
        return all(any(simple(name) in keys for name in word.split("|")) for word in form.signature.split())

    form = next(filter(fits, FORMATS), PLAIN)
    settled = set(chosen).union(*(group for group in _RIVALS if any(role in columns for role in group)))
    settled |= {"cases", "controls"} if "n" in columns else set()
    wanted = {role: words for role, words in {**SYNONYMS, **form.columns}.items() if role not in settled}
    if "effect_allele" in columns and "other_allele" in wanted:
        wanted["other_allele"] += f" {form.columns.get('effect_allele', '')}"
    wanted["spare_allele"] = PAIRED_ALLELES  # as in PLINK 2, where the other allele is REF or ALT
    for role, words in wanted.items():
        for word in map(simple, words.split()):
            places = [i for i, key in enumerate(keys) if key == word and i not in columns.values()]
            if len(places) > 1 and role not in ("variant", "second_id", "chrom", "pos"):
                raise InputError(f"{source} has two columns called {names[places[0]]}. Remove or rename one of them.")
            if places:
                columns[role] = places[0]
                break
    if "other_allele" not in columns or keys[columns["other_allele"]] not in PAIRED_ALLELES.split():
        columns.pop("spare_allele", None)
    for role in [role for role in P_VALUES if role in columns][1:]:
        del columns[role]
    for lacking, roles in (("variant", ("variant", "pos")), ("z, beta, odds_ratio or p", EFFECTS + P_VALUES)):
        if not any(role in columns for role in roles):
            raise InputError(
                f"{source} has no column that is known to hold {lacking}. Its header is {list(names[:30])!r:.400}. "
                'Say which is which with `columns`, as in {"variant": "Marker", "beta": "Est", "se": "Err"}.'
            )
    return Layout(source, form, columns, names, chosen)
