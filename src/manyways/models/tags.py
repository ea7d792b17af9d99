"""How a model was taught to take a register. This is stored in its folder."""

from pydantic import BaseModel, ConfigDict

from manyways.text.registers import Register

REGISTER_TAGS: dict[Register | None, str] = {
    "formal": "<formal>",
    "informal": "<informal>",
    None: "<neutral>",
}
REWRITE_TAG = "<rewrite>"
CONTROL_TAGS = (*REGISTER_TAGS.values(), REWRITE_TAG)


class Tagging(BaseModel):
    model_config = ConfigDict(frozen=True)

    # Both sides begin with a tag, which may be <neutral> (Niu and Carpuat 2020).
    # Otherwise only a source does, and only when a register is wanted (Sennrich et al. 2016).
    both_sides: bool = False
    rewrites: bool = False  # it can also rewrite its target language
    rewrite_tag: bool = False  # a second tag tells rewriting from translating
    address_only: bool = False  # its registers differ only in how they address the reader
