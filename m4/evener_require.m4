# EVENER_REQUIRE(PREFIX, MODULE, DEBIAN-PACKAGE): a pkg-config module that no build can do without.
AC_DEFUN([EVENER_REQUIRE],
[PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$2 was not found. Install it (Debian, Ubuntu: apt-get install $3),
load its environment module, or add its folder to PKG_CONFIG_PATH.])])])

# EVENER_LINKS(WHAT, CPPFLAGS, LIBS, HEADER, CALL, IF-SO, IF-NOT)
AC_DEFUN([EVENER_LINKS],
[AC_MSG_CHECKING([whether $1 links])
evener_cppflags=$CPPFLAGS evener_libs=$LIBS
CPPFLAGS="$2 $CPPFLAGS" LIBS="$3 $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$4>]], [[$5;]])], [evener_links=yes], [evener_links=no])
CPPFLAGS=$evener_cppflags LIBS=$evener_libs
AC_MSG_RESULT([$evener_links])
AS_IF([test $evener_links = yes], [$6], [$7])])
