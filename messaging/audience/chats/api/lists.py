from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.workspaces.rest.fields import RelatedField
from accounts.workspaces.rest.serializers import Serializer
from accounts.workspaces.rest.views import ViewSet
from messaging.audience.chats import lists
from messaging.audience.chats.models import Chat, ChatList


class ChatListSerializer(Serializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=100)
    chats = RelatedField(Chat, many=True, required=False)
    created_at = serializers.DateTimeField(read_only=True)


class ChatListMembersSerializer(Serializer):
    add = RelatedField(Chat, many=True, required=False)
    remove = RelatedField(Chat, many=True, required=False)


class ChatLists(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet[ChatList]):
    """Chats saved under a name. A campaign's audience takes them as `chat_lists`."""

    model = ChatList
    area = "chats"
    serializer_class = ChatListSerializer

    def get_queryset(self) -> QuerySet[ChatList]:
        return ChatList.objects.prefetch_related("chats")

    def create(self, request: Request) -> Response:
        new = ChatList(workspace=self.workspace)
        lists.save(new, **self.valid(ChatListSerializer), by=self.actor)
        return self.answer(new, status=201)

    def partial_update(self, request: Request, pk: str) -> Response:
        """`chats` replaces the list's chats."""
        chat_list = self.get_object()
        return self.answer(lists.save(chat_list, **self.valid(ChatListSerializer), by=self.actor))

    def destroy(self, request: Request, pk: str) -> Response:
        lists.delete(self.get_object(), by=self.actor)
        return Response(status=204)

    @extend_schema(request=ChatListMembersSerializer)
    @action(["POST"], detail=True)
    def chats(self, request: Request, pk: str) -> Response:
        """Add some chats and remove others, leaving the rest."""
        chat_list = self.get_object()
        lists.change_members(chat_list, **self.valid(ChatListMembersSerializer), by=self.actor)
        return self.answer(chat_list)
