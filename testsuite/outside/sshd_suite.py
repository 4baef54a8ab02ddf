"""OpenSSH's sshd, serving logins on loopback. It exchanges keys and reads credentials inside its seccomp sandbox."""
import os

from builds import Package
from comparison import fetch_source
from suite import Test

# Without OpenSSL the cryptography is instrumented too. Debian's patches leave configure older than its source.
CONFIGURE = """
cp -a "$SOURCE"/. .
touch configure
./configure -q --with-sandbox=seccomp_filter --with-privsep-path=/dev/shm/empty --without-openssl --without-zlib CFLAGS='-O1 -g1'
"""
MAKE = 'make CC="$CC" LD="$CC" sshd'
# Only root's sshd can change its user and its root folder.
GUEST = f"{os.geteuid()}:{os.getegid()}" if os.geteuid() else "4001:4001"
MOUNTS = f"""
mkdir -m 755 /dev/shm/empty /dev/shm/home
printf '%s\\n' guest:x:{GUEST}::/dev/shm/home:/bin/sh sshd:x:4000:4000::/:/bin/false root:x:0:0::/:/bin/false >passwd
chmod 644 passwd
mount --bind passwd /etc/passwd
"""
SERVE = """
for key in host guest stranger; do ssh-keygen -q -t ed25519 -N '' -f $key; done
echo "127.0.0.1 $(cat host.pub)" >known_hosts
install -m 644 guest.pub /dev/shm/home/keys
printf '%s\\n' 'ListenAddress 127.0.0.1:2222' "HostKey $PWD/host" "PidFile $PWD/pid" 'AuthorizedKeysFile keys' 'StrictModes no' \\
    'AuthenticationMethods publickey' 'LogLevel DEBUG3' >config
"$PROGRAM" -D -f config -E "$PWD/log" &
server=$!
trap '[ $? = 0 ] || grep -v ^debug log' EXIT
until [ -s pid ]; do kill -0 $server; sleep 0.05; done
login() {
    key=$1
    shift
    ssh -F none -p 2222 -i $key -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes -o HostKeyAlias=127.0.0.1 \\
        -o UserKnownHostsFile=known_hosts -o KexAlgorithms=sntrup761x25519-sha512@openssh.com guest@127.0.0.1 "$@"
}
"""
# sshd only logs it if the kernel refuses its filter.
STOP = """
kill $server
wait $server
grep -q 'attaching seccomp filter program' log
if grep 'prctl(PR_SET_SECCOMP)' log; then exit 1; fi
grep -c 'Accepted publickey' log
"""


def tests() -> list[Test]:
    package = Package("sshd", fetch_source("openssh"), CONFIGURE, MAKE, "sshd")

    def test(name: str, script: str, connections: int, logins: int) -> Test:
        in_sandbox = {"kex_kem_sntrup761x25519_enc": connections, "do_authentication2": connections, "mm_send_keystate": logins}
        return Test(f"sshd/{name}", package.built, package.recipe, SERVE + script + STOP, MOUNTS, is_output_compared=True,
                    is_sandboxed=True, calls={"ssh_sandbox_child": connections, **in_sandbox, "do_authenticated": logins})

    return [
        test("logins", 'for n in 1 2 3 4 5; do login guest "id -un; exit $n" || [ $? = $n ]; done', 5, 5),
        test("transfer", "seq 2000000 >sent; login guest cat <sent >received; cmp sent received", 1, 1),
        test("refusal", "login stranger true 2>&1 | grep 'Permission denied'; login guest id -un", 2, 1),
    ]
