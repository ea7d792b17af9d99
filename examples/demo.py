"""What `make demo` runs: the starter model, through the Python interface."""

import manyways

REQUESTS = ["Can you help me?", "Please tell me where you left your keys."]
STATEMENTS = [
    "The meeting starts at nine.",
    "That was a good idea.",
    "We should leave before it gets dark.",
]
GERMAN = "Hast du meinen Brief bekommen? Er war sehr lang."

translator = manyways.load("starter")

for text in REQUESTS:
    print(text)
    for register in ("formal", "informal"):
        print(f"  {register:<9} {translator.translate(text, formality=register).text}")
    print()

for translation in translator.translate_all(STATEMENTS, alternatives=3):
    print(translation.source)
    print(f"  -> {translation.text}")
    for alternative in translation.alternatives:
        print(f"  or {alternative.text}")
    print()

print(GERMAN)
print(f"  restyled  {translator.restyle(GERMAN, formality='formal').text}")
