from agents.push.socket import Socket


class PageSocket(Socket):
    pass
