"""The base of the models that read a back end's replies."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Shape(BaseModel):
    """Names only the fields that Timonel uses, so that a back end may add others."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, coerce_numbers_to_str=True)
