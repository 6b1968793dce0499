"""Each system's chapters, for files that list codes only."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Chapter:
    number: str
    first: str
    last: str
    title: str

    def holds(self, code: str) -> bool:
        return self.first <= code[: len(self.first)] <= self.last


def _chapters(table: str) -> tuple[Chapter, ...]:
    return tuple(Chapter(*line.split(maxsplit=3)) for line in table.strip().splitlines())


ICD9CM = _chapters("""
1 001 139 Infectious and parasitic diseases
2 140 239 Neoplasms
3 240 279 Endocrine, nutritional and metabolic diseases, and immunity disorders
4 280 289 Diseases of the blood and blood-forming organs
5 290 319 Mental, behavioral and neurodevelopmental disorders
6 320 389 Diseases of the nervous system and sense organs
7 390 459 Diseases of the circulatory system
8 460 519 Diseases of the respiratory system
9 520 579 Diseases of the digestive system
10 580 629 Diseases of the genitourinary system
11 630 679 Complications of pregnancy, childbirth, and the puerperium
12 680 709 Diseases of the skin and subcutaneous tissue
13 710 739 Diseases of the musculoskeletal system and connective tissue
14 740 759 Congenital anomalies
15 760 779 Certain conditions originating in the perinatal period
16 780 799 Symptoms, signs, and ill-defined conditions
17 800 999 Injury and poisoning
V V V Factors influencing health status and contact with health services
E E E External causes of injury and poisoning
""")

ICD10 = _chapters("""
1 A B Certain infectious and parasitic diseases
2 C0 D4 Neoplasms
3 D5 D8 Diseases of the blood and certain disorders of the immune mechanism
4 E E Endocrine, nutritional and metabolic diseases
5 F F Mental and behavioral disorders
6 G G Diseases of the nervous system
7 H0 H5 Diseases of the eye and adnexa
8 H6 H9 Diseases of the ear and mastoid process
9 I I Diseases of the circulatory system
10 J J Diseases of the respiratory system
11 K K Diseases of the digestive system
12 L L Diseases of the skin and subcutaneous tissue
13 M M Diseases of the musculoskeletal system and connective tissue
14 N N Diseases of the genitourinary system
15 O O Pregnancy, childbirth and the puerperium
16 P P Certain conditions originating in the perinatal period
17 Q Q Congenital malformations, deformations and chromosomal abnormalities
18 R R Symptoms, signs and abnormal clinical and laboratory findings
19 S T Injury, poisoning and certain other consequences of external causes
20 V Y External causes
21 Z Z Factors influencing health status and contact with health services
22 U U Codes for special purposes
""")

ICD11 = _chapters("""
1 1 1 Infections
2 2 2 Neoplasms
3 3 3 Blood
4 4 4 Immune system
5 5 5 Endocrine, nutrition and metabolism
6 6 6 Mental health
7 7 7 Sleep
8 8 8 Nervous system
9 9 9 Visual system
10 A A Ear
11 B B Circulatory system
12 C C Respiratory system
13 D D Digestive system
14 E E Skin
15 F F Musculoskeletal system
16 G G Genitourinary system
17 H H Sexual health
18 J J Pregnancy and childbirth
19 K K Perinatal conditions
20 L L Developmental anomalies
21 M M Symptoms and findings
22 N N Injury and poisoning
23 P P External causes
24 Q Q Factors influencing health
25 R R Special purposes
26 S S Traditional medicine
V V V Functioning
X X X Extension codes
""")

ICD9PCS = _chapters("""
0 00 00 Procedures and interventions, not elsewhere classified
1 01 05 Operations on the nervous system
2 06 07 Operations on the endocrine system
3 08 16 Operations on the eye
3A 17 17 Other miscellaneous diagnostic and therapeutic procedures
4 18 20 Operations on the ear
5 21 29 Operations on the nose, mouth, and pharynx
6 30 34 Operations on the respiratory system
7 35 39 Operations on the cardiovascular system
8 40 41 Operations on the hemic and lymphatic system
9 42 54 Operations on the digestive system
10 55 59 Operations on the urinary system
11 60 64 Operations on the male genital organs
12 65 71 Operations on the female genital organs
13 72 75 Obstetrical procedures
14 76 84 Operations on the musculoskeletal system
15 85 86 Operations on the integumentary system
16 87 99 Miscellaneous diagnostic and therapeutic procedures
""")

ICD10PCS = _chapters("""
0 0 0 Medical and surgical
1 1 1 Obstetrics
2 2 2 Placement
3 3 3 Administration
4 4 4 Measurement and monitoring
5 5 5 Extracorporeal or systemic assistance and performance
6 6 6 Extracorporeal or systemic therapies
7 7 7 Osteopathic
8 8 8 Other procedures
9 9 9 Chiropractic
B B B Imaging
C C C Nuclear medicine
D D D Radiation therapy
F F F Physical rehabilitation and diagnostic audiology
G G G Mental health
H H H Substance abuse treatment
X X X New technology
""")
