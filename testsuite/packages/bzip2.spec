Name: bzip2
Version: 1.0.8
Release: 1
Summary: bzip2, as an RPM to rebuild
License: bzip2-1.0.6
Source0: bzip2.tar

%description
Debian's bzip2 source, with its own makefile and tests.

%debug_package

%prep
%setup -q -n bzip2

%build
make %{?_smp_mflags} CFLAGS="%{optflags}" LDFLAGS=-Wl,--build-id bzip2 bzip2recover

%check
make CFLAGS="%{optflags}" test

%install
install -D -t %{buildroot}/usr/bin bzip2 bzip2recover
install -D -t %{buildroot}/usr/lib libbz2.so.1.0.4
ln -s libbz2.so.1.0.4 %{buildroot}/usr/lib/libbz2.so.1.0

%files
/usr/bin/*
/usr/lib/libbz2.so.*
