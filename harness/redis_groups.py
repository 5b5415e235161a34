"""Groups of real Redis servers on loopback: under Sentinel, as a cluster, and behind TLS."""

import contextlib
import subprocess

import redis

from harness.servers import PATIENCE, RedisServer, eventually, free_port

SERVICE = "regretless"


class Node(RedisServer):
    """A server that may want a password and TLS. `certificate` is from `make_certificate`."""

    def __init__(self, folder, *options, password=None, certificate=None):
        super().__init__(folder, "--repl-diskless-sync-delay", "0", *map(str, options))
        self.access = {"password": password}
        if password:
            self.command += ["--requirepass", password, "--masterauth", password]
        if certificate:
            public, private = certificate
            self.command += ["--port", "0", "--tls-port", str(self.port)]
            self.command += ["--tls-cert-file", public, "--tls-key-file", private]
            self.command += ["--tls-ca-cert-file", public]
            self.command += ["--tls-replication", "yes", "--tls-cluster", "yes"]
            self.access |= {"ssl": True, "ssl_ca_certs": public}
            self.access |= {"ssl_certfile": public, "ssl_keyfile": private}

    def ask(self, *command):
        with redis.Redis("127.0.0.1", self.port, retry=None, protocol=2, **self.access) as client:
            return client.execute_command(*command)

    def is_ready(self):
        try:
            return self.ask("PING")
        except (OSError, redis.RedisError):
            return False

    def is_in_step(self):
        """Whether it is a replica that follows its primary."""
        try:
            return self.ask("ROLE")[3:4] == [b"connected"]
        except redis.ConnectionError:  # a Sentinel that reconfigures it closes all connections
            return False


def make_certificate(folder):
    """The files of a self-signed certificate for 127.0.0.1 and of its key."""
    public, private = str(folder / "certificate.pem"), str(folder / "key.pem")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-out", public, "-keyout", private], check=True, capture_output=True
    )
    return public, private


class SentinelGroup(contextlib.ExitStack):
    """A primary, its replica, and a Sentinel that fails over quickly."""

    def __init__(self, folder, password=None, certificate=None):
        super().__init__()
        access = {"password": password, "certificate": certificate}
        self.nodes = [Node(folder / name, **access) for name in ("first", "second")]
        self.sentinel = Node(folder / "sentinel", **access)
        lines = [
            f"monitor {SERVICE} 127.0.0.1 {self.nodes[0].port} 1",
            f"down-after-milliseconds {SERVICE} 500",
            f"failover-timeout {SERVICE} 2000",
            *([f"auth-pass {SERVICE} {password}"] if password else []),
        ]
        file = self.sentinel.folder / "sentinel.conf"
        file.write_text("".join(f"sentinel {line}\n" for line in lines))
        self.sentinel.command[1:1] = [str(file), "--sentinel"]
        self.sentinel.command += ["--appendonly", "no"]

    def __enter__(self):
        with contextlib.ExitStack() as started:
            for node in self.nodes:
                started.enter_context(node)
            self.nodes[1].ask("REPLICAOF", "127.0.0.1", self.nodes[0].port)
            eventually(self.nodes[1].is_in_step, PATIENCE)
            started.enter_context(self.sentinel)
            self.push(started.pop_all())
        return self

    @property
    def primary(self):
        _, port = self.sentinel.ask("SENTINEL", "get-master-addr-by-name", SERVICE)
        return next(node for node in self.nodes if node.port == int(port))

    def fail_over(self):
        """kill -9 the primary, and once its replica is promoted bring it back as a replica."""
        eventually(self._can_fail_over, PATIENCE)
        old = self.primary
        (new,) = (node for node in self.nodes if node is not old)
        old.kill()
        eventually(lambda: self.primary is new, PATIENCE)
        old.command += ["--replicaof", "127.0.0.1", str(new.port)]
        old.start()
        del old.command[-3:]
        eventually(lambda: old.is_in_step() or new.is_in_step(), PATIENCE)

    def _can_fail_over(self):
        replies = self.sentinel.ask("SENTINEL", "replicas", SERVICE)
        replicas = [dict(zip(reply[::2], reply[1::2])) for reply in replies]
        seen = any(replica[b"flags"] == b"slave" for replica in replicas)
        return seen and any(node.is_in_step() for node in self.nodes)


class Cluster(contextlib.ExitStack):
    """Three shards, the first of which has a replica."""

    SLOTS = ((0, 5460), (5461, 10922), (10923, 16383))

    def __init__(self, folder, password=None, certificate=None):
        super().__init__()
        self._buses = [free_port() for _ in range(4)]
        self.nodes = [
            Node(
                folder / f"node-{bus}",
                *("--cluster-enabled", "yes", "--cluster-port", bus, "--databases", 1),
                password=password,
                certificate=certificate,
            )
            for bus in self._buses
        ]
        *self.shards, self.replica = self.nodes

    def __enter__(self):
        with contextlib.ExitStack() as started:
            for epoch, node in enumerate(self.nodes, 1):
                started.enter_context(node).ask("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            for shard, slots in zip(self.shards, self.SLOTS):
                shard.ask("CLUSTER", "ADDSLOTSRANGE", *slots)
            for position, node in enumerate(self.nodes):
                for other, bus in zip(self.nodes[:position], self._buses):
                    node.ask("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
            eventually(lambda: all(map(self._is_up, self.nodes)), PATIENCE)
            self.replica.ask("CLUSTER", "REPLICATE", self.shards[0].ask("CLUSTER", "MYID"))
            eventually(self.replica.is_in_step, PATIENCE)
            self.push(started.pop_all())
        return self

    @staticmethod
    def _is_up(node):
        return b"cluster_state:ok" in node.ask("CLUSTER", "INFO")
