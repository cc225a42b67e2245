import socket

from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.server import Server


def test_a_function_that_is_killed_before_it_sends_its_body_causes_no_traceback(capsys):
    with Server(LocalAws()) as server, socket.create_connection(server.server_address) as client:
        client.sendall(b"POST / HTTP/1.1\r\nContent-Length: 50\r\n\r\n")
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""
    assert capsys.readouterr().err == ""
