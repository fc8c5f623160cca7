"""The address that other systems call. A signature takes the place of signing in."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from runs.models import Trigger, TriggerKind
from runs.triggers.causes import record
from studio.core.api.encoding import ExactParser
from studio.core.orgs.encryption import decrypt
from studio.core.pages.schema_forms.form import is_too_deep
from studio.core.signatures import verified_id

LARGEST_BODY = 256_000


@csrf_exempt
@require_POST
def receive(request: HttpRequest, trigger_id: str) -> JsonResponse:
    trigger = Trigger.objects.filter(pk=trigger_id, kind=TriggerKind.WEBHOOK).first()
    if trigger is None:
        return _refusal(404, "There is no such trigger.")
    if int(request.headers.get("Content-Length") or 0) > LARGEST_BODY:
        return _refusal(413, f"Send at most {LARGEST_BODY:,} bytes. Upload anything larger as a document.")
    try:
        message_id = verified_id(decrypt(trigger.secret), request.headers, request.body)
    except ValueError as error:
        return _refusal(401, str(error))
    try:
        message = ExactParser().parse_body(request) if request.body else {}
    except (ValueError, ArithmeticError, RecursionError):
        message = None
    if not isinstance(message, dict) or is_too_deep(message):
        return _refusal(422, "Send a JSON object.")
    if not trigger.enabled:
        return _refusal(409, "The trigger is paused.")
    inputs = message["data"] if isinstance(message.get("data"), dict) else message
    firing, new = record(trigger, message_id, f"Message {message_id} arrived", inputs=inputs)
    answer = {"id": firing.pk, "outcome": firing.outcome, "run_id": firing.run_id}
    return JsonResponse(answer, status=202 if new else 200)


def _refusal(status: int, detail: str) -> JsonResponse:
    return JsonResponse({"detail": detail}, status=status)
