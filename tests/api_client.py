from django.test import Client

from studio.core.orgs.models import ApiKey


class Api:
    """Calls the API as one member. Each call checks its status, any success unless told, and returns the JSON."""

    def __init__(self, member):
        self.member = member
        self.key = ApiKey.issue(member, "tests")[1]
        self.client = Client(headers={"Authorization": f"Bearer {self.key}"})

    def get(self, path, status=None, **query):
        return self._answer(self.client.get(f"/api/v1{path}", query), status)

    def post(self, path, body=None, status=None, headers=None):
        return self._send(self.client.post, path, body, status, headers)

    def patch(self, path, body, status=None):
        return self._send(self.client.patch, path, body, status)

    def put(self, path, body, status=None):
        return self._send(self.client.put, path, body, status)

    def delete(self, path, status=None):
        return self._send(self.client.delete, path, None, status)

    def form(self, path, fields, status=None):
        return self._answer(self.client.post(f"/api/v1{path}", fields), status)

    def _send(self, method, path, body, status, headers=None):
        return self._answer(method(f"/api/v1{path}", body or {}, "application/json", headers=headers), status)

    @staticmethod
    def _answer(response, status):
        assert response.status_code == status if status else response.status_code < 300, (
            response.status_code,
            response.content[:2000],
        )
        return response.json() if response.content else None
