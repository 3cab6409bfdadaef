import pytest

from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary


@pytest.mark.parametrize(
    "table",
    [
        "name,type,concept,synonyms\nZorvex,drug,quaxatide,zorv\n",
        "Term;Category;Generic name;Synonym\nZorvex;Drugs.;quaxatide;zorv\n",
    ],
)
def test_no_column_of_a_vocabulary_is_lost_to_its_spelling(saved, table):
    settings = Settings(vocabulary=str(saved(table)), replace_vocabulary=True)
    (concept,) = load_vocabulary(settings).concepts
    assert (concept.id, concept.names) == ("drug:quaxatide", ("quaxatide", "zorvex", "zorv"))
