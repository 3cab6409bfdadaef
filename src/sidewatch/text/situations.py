"""The special situations as series, and the names that they answer to."""

from sidewatch.records import SituationType, Subject

SITUATION_NAMES: dict[SituationType, tuple[str, ...]] = {
    "withdrawal": ("withdrawal", "discontinuation"),
    "lack_of_effect": ("lack of effect", "lack of efficacy", "drug ineffective"),
    "pregnancy": ("pregnancy", "breastfeeding", "exposure during pregnancy"),
    "misuse": ("misuse", "abuse", "drug misuse", "drug abuse"),
    "overdose": ("overdose",),
    "medication_error": ("medication error", "medication errors"),
    "product_quality": ("product quality", "counterfeit", "product quality complaint"),
}
"""The first is shown."""

SITUATIONS: dict[SituationType, Subject] = {
    situation: Subject("situation", f"situation:{situation}", names[0])
    for situation, names in SITUATION_NAMES.items()
}
