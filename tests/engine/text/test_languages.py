import pytest

from icdesk.engine.text.languages import likely_language, looks_english

FOREIGN = {
    "es": "Dolor de rodilla; Herida del cuero cabelludo; Sarampión; Fiebre amarilla; Sordera",
    "fr": "Douleur du genou; Plaie du cuir chevelu; Rougeole; Fièvre jaune; Surdité",
    "pt": "Dor no joelho; Ferimento do couro cabeludo; Sarampo; Febre amarela; Surdez",
    "it": "Dolore al ginocchio; Ferita del cuoio capelluto; Morbillo; Febbre gialla; Sordità",
    "nl": "Pijn in de knie; Wond van de hoofdhuid; Mazelen; Gele koorts; Doofheid",
    "de": "Schmerzen im Knie; Wunde der Kopfhaut; Masern; Gelbfieber; Taubheit",
    "ru": "Боль в колене; Рана головы; Корь; Желтая лихорадка; Глухота",
    None: "膝痛; 头皮伤口; 麻疹; 黄热病; 耳聋",
}


@pytest.mark.parametrize("language", FOREIGN)
def test_a_foreign_list_is_noticed_and_named(language):
    titles = FOREIGN[language].split("; ")
    assert not looks_english(titles)
    assert likely_language(titles) == language


def test_a_language_without_a_glossary_is_not_named():
    titles = ["Polven kipu", "Päänahan haava", "Tuhkarokko", "Keltakuume", "Kuurous"]
    assert not looks_english(titles)
    assert likely_language(titles) is None


@pytest.mark.parametrize(
    "titles",
    [
        "HTN; T2DM w/ CKD3; NSTEMI; AFib; GERD; COPD exac; UTI; HFrEF; s/p CABG",
        "Osteogenesis imperfecta; Pseudoxanthoma elasticum; Incontinentia pigmenti; Cutis laxa",
        "Sarampión complicado; Fiebre amarilla; Sordera súbita",
        "1; 2; 3; 4; 5",
    ],
)
def test_abbreviations_latin_and_three_rows_get_no_warning(titles):
    assert looks_english(titles.split("; "))


def test_english_is_named_only_from_english_words():
    assert likely_language(["Measles", "Yellow fever", "Diarrhoea"]) == "en"
    assert likely_language(["HTN", "UTI"]) is None
    assert likely_language([]) is None


def test_a_list_of_compound_words_is_named():
    titles = ["Gallenblasenkrebs", "Rippenfraktur", "Eierstockzyste", "Nierenversagen", "Fettleber"]
    assert likely_language(titles) == "de"
