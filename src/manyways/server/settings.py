"""The server's own settings, beside those of the search that it runs."""

from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from manyways.translation.settings import TranslateSettings


class ServeSettings(TranslateSettings):
    max_request_bytes: PositiveInt = 128 * 1024  # as DeepL's
    max_upload_bytes: PositiveInt = 30 * 1024**2  # of a request with a file or a glossary
    keep_files_seconds: PositiveFloat = 3600  # for a translated file to be fetched
    max_alternatives: int = Field(10, ge=0, le=100)
    queue_characters: int = Field(500_000, ge=2)
    batch_characters: PositiveInt = 4000
    linger_ms: float = Field(10, ge=0, le=1000)  # the most that a batch waits for more clients
    idle_seconds: PositiveFloat = 10  # for a request's header to arrive
    upload_seconds: PositiveFloat = 30  # and then for its body
    shutdown_seconds: float = Field(3, ge=0)  # for accepted requests to finish, after a signal
    origins: tuple[str, ...] = ()  # of other sites whose pages may call the server
    hosts: tuple[str, ...] = ()  # besides localhost, for a keyless server on loopback
    open_opus_cat: bool = False  # its routes answer without the key, which they cannot be sent
    log_requests: bool = False

    @field_validator("alternatives", "markup")
    @classmethod
    def _left_to_requests(cls, value: Any) -> Any:
        raise ValueError("each request chooses this")

    @field_validator("origins", "hosts")
    @classmethod
    def _as_browsers_write_them(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name.rstrip("/") for name in names)

    def for_translator(self) -> dict[str, Any]:
        """Return those given for the search. Formality is apart, as only some models take it."""
        names = TranslateSettings.model_fields.keys() - {"formality"}
        return self.model_dump(include=names, exclude_unset=True)
