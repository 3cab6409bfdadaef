import pytest

from sidewatch.text.vocabulary import Vocabulary
from sidewatch.text.vocabulary_file import read_concepts


@pytest.mark.parametrize(
    "table",
    [
        "name,type,concept,synonyms\nZorvex,drug,quaxatide,zorv\n",
        "Term;Category;Generic name;Synonym\nZorvex;Drugs.;quaxatide;zorv\n",
    ],
)
def test_no_column_of_a_vocabulary_is_lost_to_its_spelling(saved, table):
    (concept,) = read_concepts(saved(table), Vocabulary([]))
    assert (concept.id, concept.names) == ("drug:quaxatide", ("quaxatide", "zorvex", "zorv"))
