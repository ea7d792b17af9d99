"""What `make demo` runs: the starter model, through the Python interface."""

import manyways

SENTENCES = [
    "Can you help me?",
    "I have no idea where my keys are.",
    "The train was late, so we took a taxi.",
    "She has been learning German for three years.",
    "What do you want to do tomorrow?",
]

for translation in manyways.load().translate_all(SENTENCES, alternatives=3):
    print(translation.source)
    print(f"  -> {translation.text}")
    for alternative in translation.alternatives:
        print(f"  or {alternative.text}")
    print()
