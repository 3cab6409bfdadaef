from sidewatch.pipeline.intake.unlinked import Unlinked, most_unlinked
from sidewatch.records import Analysis, Entity, Relation


def test_effects_are_only_what_a_post_blames_on_a_drug():
    analysis = Analysis(
        "zorvex for the lurgy gave me the wibbles",
        entities=(
            Entity(0, 6, "zorvex", "drug"),
            Entity(15, 20, "lurgy", "disease"),
            Entity(33, 40, "wibbles", "symptom"),
        ),
        relations=(Relation("indication", 0, 1), Relation("adverse_effect", 0, 2)),
    )

    assert len(most_unlinked([analysis], 10)) == 3
    assert most_unlinked([analysis], 10, effects=True) == [Unlinked("wibbles", "symptom", 1)]
