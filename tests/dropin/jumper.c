/* A module that reaches gemm by a tail call, when optimised, so that the return address is its caller's. */
#ifndef ROUTINE
#define ROUTINE dgemm_
#endif

typedef void gemm(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                  void *, void *, void *, void *, void *, void *, void *);
gemm ROUTINE;

#ifdef BY_POINTER
static gemm *volatile pointer = ROUTINE;
#else
#define pointer ROUTINE
#endif

void jump(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, void *k, void *l,
          void *m, void *n, void *o, void *p, void *q, void *r, void *s)
{
    pointer(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s);
}
