import socket

from config.stack.ports import LOOPBACK, Ports


def test_a_port_that_another_stack_has_claimed_is_passed_over_until_it_lets_go():
    with Ports() as second:
        with Ports() as first:
            port = first.claim()
            assert second.claim(port) != port
        assert second.claim(port) == port


def test_a_port_that_something_listens_on_is_passed_over():
    with socket.create_server((LOOPBACK, 0)) as server, Ports() as ports:
        port = server.getsockname()[1]
        assert ports.claim(port) != port


def test_a_server_can_listen_on_a_claimed_port():
    with Ports() as ports:
        port = ports.claim()
        with socket.create_server((LOOPBACK, port)) as server:
            assert server.getsockname() == (LOOPBACK, port)
