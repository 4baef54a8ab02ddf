"""What a debuginfod server gets to know, and when. The server is the test's own, on loopback."""
import ctypes.util
import functools
import http.server
import re
import shutil
import subprocess
import threading
import unittest

from harness import ABSENT, TARGET, add_tests, native_only, needs, x86_only
from servant import ServantTest
from symbol_case import BUILD_ID, SPINNING_LINE, WITH_ID, SymbolCase

REQUEST = f"/buildid/{BUILD_ID}/debuginfo"
SPEC = """Name: owner
Version: 1
Release: 1
Summary: a test
License: MIT
AutoReqProv: no
%description
%install
install -D {path} %{{buildroot}}{path}
%files
{path}
"""
needs_client = unittest.skipUnless(ctypes.util.find_library("debuginfod"), "needs libdebuginfod")


def serve(test):
    """Returns the list that gets the path of each request."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=test.folder / "served"))
    threading.Thread(target=server.serve_forever).start()
    test.addCleanup(server.server_close)
    test.addCleanup(server.shutdown)
    test.environment.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1",
                            DEBUGINFOD_CACHE_PATH=str(test.folder / "cache"))
    return requests


@needs_client
class Consent(SymbolCase):
    def setUp(self):
        super().setUp()
        self.requests = serve(self)
        self.environment["HOME"] = str(self.folder)
        self.compile(WITH_ID)
        self.split(f"served{REQUEST}", link=False)
        self.profile()

    def give_to_dpkg(self, name="lib.so"):
        (self.folder / "dpkg/info").mkdir(parents=True)
        self.write("dpkg/status", "Package: owner\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n"
                                  "Maintainer: Tests <tests@localhost>\nDescription: a test\n")
        self.write("dpkg/info/owner.list", f"{self.folder}/{name}\n")
        self.environment["DPKG_ADMINDIR"] = str(self.folder / "dpkg")

    def assert_asked(self, is_asked):
        self.assert_named(1 if is_asked else ABSENT)
        self.assertEqual(REQUEST in self.requests, is_asked)

    def test_the_users_own_binary_is_kept_secret(self):
        self.assert_asked(False)
        self.assertNotIn(".rpmdb", self.names_in())

    def test_the_user_may_allow_all(self):
        self.environment["ARCTALLY_DEBUGINFOD"] = "all"
        self.assert_asked(True)

    def test_a_download_of_another_build_is_named_and_not_used(self):
        self.environment["ARCTALLY_DEBUGINFOD"] = "all"
        self.compile("-Wl,--build-id", name="stale", output=f"served{REQUEST}")
        self.compile(WITH_ID, "-s", milliseconds=100)
        self.profile()
        self.assert_named(ABSENT)
        self.assertRegex(self.arctally("report").stderr, rf"cache/{BUILD_ID}/debuginfo: .*another build")

    @native_only
    @needs("dwz")
    def test_a_dwz_file_is_downloaded_too(self):
        self.environment["ARCTALLY_DEBUGINFOD"] = "all"
        self.compile(WITH_ID, "-gdwarf-4", milliseconds=200)
        shutil.copy(self.folder / "lib.so", self.folder / "twin.so")
        self.command("dwz", "-m", "common.debug", "lib.so", "twin.so")
        shared = re.search(r"Build ID: (\w+)", self.command("readelf", "-n", "common.debug").stdout)[1]
        (self.folder / f"served/buildid/{shared}").mkdir()
        (self.folder / "common.debug").rename(self.folder / f"served/buildid/{shared}/debuginfo")
        self.split(f"served{REQUEST}", link=False)
        self.profile()
        self.assertRegex(self.arctally("annotate", "hidden").stdout, SPINNING_LINE)
        self.assertIn(f"/buildid/{shared}/debuginfo", self.requests)

    def test_no_server_is_asked_unless_one_is_named(self):
        self.environment["ARCTALLY_DEBUGINFOD"] = "all"
        del self.environment["DEBUGINFOD_URLS"]
        self.assert_asked(False)
        self.assertNotIn("cache", self.names_in())

    @needs("dpkg-query")
    def check_a_file_of_dpkg(self, choice, is_asked):
        self.give_to_dpkg()
        self.environment["ARCTALLY_DEBUGINFOD"] = choice
        self.assert_asked(is_asked)
        self.assertEqual(set(self.requests), {REQUEST} if is_asked else set())

    @needs("dpkg-query")
    def test_a_packaged_link_to_the_users_binary(self):
        self.give_to_dpkg()
        (self.folder / "lib.so").rename(self.folder / "mine.so")
        (self.folder / "lib.so").symlink_to("mine.so")
        self.assert_asked(False)

    @needs("rpm", "rpmbuild")
    def test_a_file_of_rpm(self):
        self.write(".rpmmacros", f"%_dbpath {self.folder}/database\n%_rpmfilename owner.rpm\n%_rpmdir {self.folder}\n"
                                 "%debug_package %{nil}\n%__os_install_post %{nil}\n")
        self.command("rpm", "--initdb")
        self.assert_asked(False)
        self.command("rpmbuild", "-bb", self.write("owner.spec", SPEC.format(path=self.folder / "lib.so")))
        self.command("rpm", "--install", "--justdb", "--nodeps", "owner.rpm")
        self.assert_asked(True)


add_tests(Consent, Consent.check_a_file_of_dpkg, {
    f"a file of dpkg with {choice or 'the default'}": (choice, is_asked)
    for choice, is_asked in (("", True), ("packaged", True), ("off", False), ("misspelt", False))})


@needs_client
@native_only
class HeldThreads(ServantTest):
    """The program is stripped and all may be asked about, so only the holding keeps its ID from the server."""

    def setUp(self):
        super().setUp()
        self.requests = serve(self)
        self.environment["ARCTALLY_DEBUGINFOD"] = "all"

    @x86_only
    def test_waking(self):
        self.build_servant("-s", WITH_ID, flags=self.arctally("flags", "--dormant", "--target", TARGET).stdout.strip())
        servant = self.servant()
        self.ctl("wake", "--pid", servant.pid, "-o", "profile")
        servant.tell("work 10")
        self.ctl("sleep", "--pid", servant.pid)
        self.assertEqual(self.requests, [])
        self.arctally("merge", "-o", "merged", "profile")
        self.assertIn(REQUEST, self.requests)

    def check_recording(self, option):
        self.build(self.source("""int main(void) {
            usleep(300000);
            puts("up");
            fflush(stdout);
            return getchar() != '\\n';
        }"""), "-s", WITH_ID)
        recorder = self.start("arctally", "record", option, "./prog", stdin=subprocess.PIPE)
        self.assertEqual(recorder.stdout.readline(), "up\n")
        self.assertEqual(self.requests, [])
        recorder.communicate("\n")
        self.assertEqual(recorder.returncode, 0)
        self.assertIn(REQUEST, self.requests)


add_tests(HeldThreads, HeldThreads.check_recording, {f"record {option}": (option,) for option in ("--wall", "--syscalls")})
