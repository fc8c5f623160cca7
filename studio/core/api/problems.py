"""One shape for every refusal: 422 lists `{loc, msg}` for each field, and the rest carry a sentence."""

from collections.abc import Callable
from typing import Any

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, errors

from studio.core.errors import Conflict, field_messages


def answer_problems(api: NinjaAPI) -> None:
    def answer(kind: type[Exception], status: int, detail: Callable[[Any], Any]) -> None:
        def handler(request: HttpRequest, error: Any) -> HttpResponse:
            return api.create_response(request, {"detail": detail(error)}, status=status)

        api.add_exception_handler(kind, handler)

    def http_error(request: HttpRequest, error: Any) -> HttpResponse:
        if error.status_code == 400:
            detail = _by_field({NON_FIELD_ERRORS: [f"The body is not usable JSON. {error.__cause__ or ''}".strip()]})
            return api.create_response(request, {"detail": detail}, status=422)
        return api.create_response(request, {"detail": str(error)}, status=error.status_code)

    answer(PermissionDenied, 403, str)
    answer(Http404, 404, lambda error: "Not found.")
    answer(Conflict, 409, str)
    answer(ValidationError, 422, lambda error: _by_field(ValidationError(error.update_error_dict({})).message_dict))
    answer(pydantic.ValidationError, 422, _faults_of_the_request)
    answer(errors.ValidationError, 422, lambda error: [_from_ninja(problem) for problem in error.errors])
    api.add_exception_handler(errors.HttpError, http_error)


def _faults_of_the_request(error: pydantic.ValidationError) -> list[dict[str, Any]]:
    # Pydantic also wraps whatever goes wrong while the answer is put together, which no client can mend.
    if error.title == "NinjaResponseSchema" or any(each["type"] == "get_attribute_error" for each in error.errors()):
        raise error
    return _by_field(field_messages(error))


def _by_field(messages: dict[str, list[str]]) -> list[dict[str, Any]]:
    return [
        {"loc": ["body"] if field == NON_FIELD_ERRORS else ["body", *field.split(".")], "msg": text}
        for field, texts in messages.items()
        for text in texts
    ]


def _from_ninja(problem: dict[str, Any]) -> dict[str, Any]:
    place, *path = (str(part) for part in problem["loc"])
    # For a body, ninja adds the name of the view's parameter, which means nothing to a client.
    return {
        "loc": [place, *(path[1:] if place == "body" else path)],
        "msg": problem["msg"].removeprefix("Value error, "),
    }
