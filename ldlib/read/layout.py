"""Which column of a GWAS file holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ldlib.errors import InputError, suggest
from ldlib.read.formats import FORMATS, LABELS, NOT_LABELS, OTHER_LABELS, PAIRED_ALLELES, PLAIN, SYNONYMS, Format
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
    study: str | None  # the one to find in the rows, if the header has not settled it

    def __getitem__(self, role: str) -> str:
        return self.names[self.columns[role]]

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    @property
    def labels(self) -> list[str]:
        return [role for role in self.columns if role in LABELS or role.startswith("label ")]


def pick_study(source: str, studies: Sequence[str], study: str | None) -> str:
    """The trait or ancestry to read from a file that may hold several."""
    matches = [name for name in studies if study is None or name.lower() == str(study).lower()]
    if len(matches) != 1:
        asked = "holds several studies" if study is None else f"has no study {study!r}"
        remedy = f"Set `study` to one of: {', '.join(studies)}" if studies else "Leave `study` out"
        raise InputError(f"{source} {asked}. {remedy}.")
    return matches[0]


def _words(*roles: str) -> set[str]:
    return {simple(word) for role in roles for word in SYNONYMS[role].split()}


def _keys(source: str, names: Sequence[str]) -> list[str]:
    """Simple column names. GEMMA's n_miss counts missing people, and PLINK's NMISS the others."""
    keys = [re.sub(r"^(frq[au])\d+$", r"\1", simple(re.sub(r"(?i)^n[._ ]miss$", "", name))) for name in names]
    if ".ma." in f"{source.lower()}." and len(keys) == len(_GCTA) and set(keys) != set(_GCTA):
        return _GCTA  # GCTA reads by position
    return keys


def _format(keys: Sequence[str]) -> Format:
    def fits(form: Format) -> bool:
        return all(any(simple(name) in keys for name in word.split("|")) for word in form.signature.split())

    return next(filter(fits, FORMATS), PLAIN)


def _stems(names: Sequence[str], study: str) -> dict[int, str]:
    """The simple names of the columns that a study's name begins or ends, without it."""
    affix = re.compile(rf"(?i)^{re.escape(study)}[._]|[._]{re.escape(study)}$")
    return {i: simple(affix.sub("", name)) for i, name in enumerate(names) if affix.search(name)}


def _studies(names: Sequence[str], has_plain_effect: bool) -> list[str]:
    """The results that a header tells apart, as in beta_EUR and se_EUR. A lone z_smooth is no result."""
    studies = []
    for name in names:
        found = re.fullmatch(r"(?i)(?:beta|z|or)[._](.+)|(.+)[._](?:beta|z|or)", name)
        if found and simple(name) not in _words(*SYNONYMS) and not re.search(r"(?i)(^|[._])het", name):
            is_only_hope = found[1] and not has_plain_effect and name[0] not in "zZ"
            if is_only_hope or _words("se", "n", *P_VALUES) & set(_stems(names, found[1] or found[2]).values()):
                studies.append(found[1] or found[2])
    return list(dict.fromkeys(studies))


def _of_one_study(
    source: str, names: Sequence[str], study: str | None, effect_named: bool
) -> tuple[list[str], str | None]:
    """Simple column names, in which the study's own have lost its name; and `study`, if it is left to the rows."""
    keys = _keys(source, names)
    if study is None and (effect_named or _format(keys).columns.keys() & {"beta", "z"}):
        return keys, None
    plain = [name for name, key in zip(names, keys, strict=True) if key in _words(*EFFECTS)]
    studies = _studies(names, bool(plain))
    if not studies:
        return keys, study
    if study is None and plain:
        raise InputError(
            f"{source} holds a result in {plain[0]} and another in the columns named for {studies[0]}. Name the "
            f"columns of the one that you want with `columns`, or set `study` to one of: {', '.join(studies)}."
        )
    own = _stems(names, pick_study(source, studies, study))
    others = _words(*EFFECTS, "se", "chi_square", *P_VALUES) if plain else set()
    return [own.get(i, "" if key in {*own.values(), *others} else key) for i, key in enumerate(keys)], None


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
    keys, study = _of_one_study(source, names, study, any(role in columns for role in EFFECTS))
    form = _format(keys)
    settled = set(chosen).union(*(group for group in _RIVALS if any(role in columns for role in group)))
    settled |= {"cases", "controls"} if "n" in columns else set()
    wanted = {role: words for role, words in {**SYNONYMS, **form.columns}.items() if role not in settled}
    # Where a format keeps its alleles in the id, columns take their place only if they say more than a bare A1 does.
    plain = [word for word in SYNONYMS["effect_allele"].split() if word not in ("a1", "allele1")]
    if "effect_allele" in columns or any(simple(word) in keys for word in plain):
        usual = {"effect_allele": " ".join(plain), "other_allele": SYNONYMS["other_allele"]}
        wanted |= {role: words for role, words in usual.items() if wanted.get(role) == ""}
    if "effect_allele" in columns and "other_allele" in wanted:
        wanted["other_allele"] += f" {form.columns.get('effect_allele', '')}"
    wanted["spare_allele"] = PAIRED_ALLELES  # as in PLINK 2, where the other allele is REF or ALT
    for role, words in wanted.items():
        for word in map(simple, words.split()):
            places = [i for i, key in enumerate(keys) if key == word and i not in columns.values()]
            if len(places) > 1 and role not in ("variant", "second_id", "chrom", "pos", *LABELS):
                raise InputError(f"{source} has two columns called {names[places[0]]}. Remove or rename one of them.")
            if places:
                columns[role] = places[0]
                break
    if "other_allele" not in columns or keys[columns["other_allele"]] not in PAIRED_ALLELES.split():
        columns.pop("spare_allele", None)
    if any(role in columns for role in EFFECTS):
        columns.pop("sign", None)
    for i, key in enumerate(keys):
        if re.search(OTHER_LABELS, key) and not re.match(NOT_LABELS, key) and i not in columns.values():
            columns[f"label {i}"] = i
    for role in [role for role in P_VALUES if role in columns][1:]:
        del columns[role]
    for lacking, roles in (
        ("variant", ("variant", "pos")),
        ("z, beta, odds_ratio or p", (*EFFECTS, "chi_square", *P_VALUES)),
    ):
        if not any(role in columns for role in roles):
            raise InputError(
                f"{source} has no column that is known to hold {lacking}. Its header is {list(names[:30])!r:.400}. "
                'Say which is which with `columns`, as in {"variant": "Marker", "beta": "Est", "se": "Err"}.'
            )
    layout = Layout(source, form, columns, names, chosen, study)
    if study is not None and not layout.labels:
        raise InputError(f"{source} has no study {study!r}. Leave `study` out.")
    return layout
