"""Which drug a title, a product or a community is about."""

import pytest

from sidewatch.settings import Settings
from sidewatch.text.about import AboutDrug
from sidewatch.text.vocabulary import load_vocabulary

ABOUT = AboutDrug(load_vocabulary(Settings()))


@pytest.mark.parametrize(
    ("title", "drug"),
    [
        ("Lexapro Oral", "escitalopram"),
        ("Iron", "iron-supplements"),
        ("Acetaminophen / oxycodone", "oxycodone-and-acetaminophen"),
        ("Week 3 on Ozempic (semaglutide): what to expect?", "semaglutide"),
        ("Ozempic's side effects", "semaglutide"),
        ("Is Zoloft the best SSRI?", "sertraline"),
        ("Ozempic vs Mounjaro", None),
        ("Pumping iron again", None),
        ("Feeling low today", None),
    ],
)
def test_a_title(title, drug):
    assert ABOUT.of_title(title) == (drug and f"drug:{drug}")


@pytest.mark.parametrize(
    ("community", "drug"),
    [
        ("r/lexapro", "escitalopram"),
        ("OzempicForWeightLoss", "semaglutide"),
        ("mounjarouk", "tirzepatide"),
        ("Wellbutrin_Bupropion", "bupropion"),
        ("birthcontrol", "birth-control"),
        ("ironman", None),
        ("AskReddit", None),
        ("depression", None),
    ],
)
def test_a_community(community, drug):
    assert ABOUT.of_community(community) == (drug and f"drug:{drug}")
