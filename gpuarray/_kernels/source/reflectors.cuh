// Householder reflectors I - tau v v^H, with LAPACK's conventions. A reflector is kept in the
// column that it cleared, whose top stands for v's leading 1. These kernels' matrices lie by
// columns.

struct Reflection {
  Value tau, shrink;  // v's tail is the column's, scaled, times `shrink`
  Real top;           // what is left of the scaled column
};

INLINE Reflection reflection(Value head, Real squares_of_tail) {
  const Real top = -copysign(sqrt(squared(head) + squares_of_tail), real_part(head));
  return {(number(top) - head) / top, number(1) / (head - number(top)), top};
}

// Makes the reflector whose adjoint leaves of x's first column only a real top. Returns its tau.
INLINE Value make_reflector(const Team& team, Matrix x, int rows) {
  const Value head = x(0, 0);
  Real most = 0, squares = 0;
  for (int i = 1 + team.lane; i < rows; i += team.size) most = larger(most, bound(x(i, 0)));
  most = team.largest(most);
  const Real scale = unit_scale(larger(most, bound(head)));
  for (int i = 1 + team.lane; i < rows; i += team.size) squares += squared(x(i, 0) * scale);
  const Reflection found = reflection(head * scale, team.sum(squares));
  const bool needed = most != 0 || imag_part(head) != 0;
  if (!WHOLE_BLOCK) team.sync();
  if (needed) {
    for (int i = 1 + team.lane; i < rows; i += team.size) x(i, 0) = x(i, 0) * scale * found.shrink;
    if (team.lane == 0) x(0, 0) = number(found.top * unit_scale(scale));
  }
  team.sync();
  return needed ? found.tau : number(0);
}

// a = (I - tau v v^H) a, or with v conjugated. A group of neighbouring threads takes each column.
template <bool CONJUGATED = false>
INLINE void reflect(const Team& team, Matrix v, Value tau, Matrix a, int rows, int columns) {
  constexpr int RUN = 4;  // loads in flight
  int group = !RESIDENT && a.down == 1 ? 8 : 1;
  while (group < WARP_SIZE && 2 * group * columns <= team.size && 2 * group * RUN <= rows)
    group *= 2;
  if (group > team.size) group = team.size;
  const int place = team.lane & (group - 1), groups = team.size / group;
  const auto entry = [&](int i) { return CONJUGATED ? conjugate(v(i, 0)) : v(i, 0); };

  for (int first = 0; first < columns; first += groups) {
    const int j = first + team.lane / group, end = j < columns ? rows : 0;
    Value sum = place == 0 && j < columns ? a(0, j) : number(0);
#pragma unroll 4
    for (int i = 1 + place; i < end; i += group) sum = fused(conjugate(entry(i)), a(i, j), sum);
    sum = combine_lanes(sum, group, [](Value p, Value q) { return p + q; });
    // Without this test, an infinity would spread where LAPACK leaves the matrix alone.
    if (j >= columns || bound(tau) == 0) continue;
    const Value factor = -(tau * sum);
    if (place == 0) a(0, j) = a(0, j) + factor;
    int i = 1 + place;
    for (; i + (RUN - 1) * group < end; i += RUN * group) {
      Value values[RUN];
#pragma unroll
      for (int turn = 0; turn < RUN; turn++) {
        values[turn] = fused(entry(i + turn * group), factor, a(i + turn * group, j));
      }
#pragma unroll
      for (int turn = 0; turn < RUN; turn++) a(i + turn * group, j) = values[turn];
    }
    for (; i < end; i += group) a(i, j) = fused(entry(i), factor, a(i, j));
  }
  team.sync();
}

// Clears the first column of `a` below its top, and applies that reflector to the other columns.
INLINE Value clear_column(const Team& team, Matrix a, int rows, int columns, Value* kept_tau) {
  const Value tau = make_reflector(team, a, rows);
  if (team.lane == 0) *kept_tau = tau;
  reflect(team, a, conjugate(tau), a.from(0, 1), rows, columns - 1);
  return tau;
}

// Overwrites the first `count` columns' reflectors with the leading columns of their product.
INLINE void form_product(const Team& team, Matrix q, int rows, int columns, int count,
                         const Value* taus) {
  team.for_each(columns - count, rows,
                [&](int j, int i) { q(i, count + j) = number(i == count + j); });
  team.sync();
  for (int k = count - 1; k >= 0; k--) {
    const Value tau = taus[k];
    reflect(team, q.from(k, k), tau, q.from(k, k + 1), rows - k, columns - k - 1);
    for (int i = team.lane; i < rows; i += team.size) {
      q(i, k) = i < k ? number(0) : i == k ? number(1) - tau : -(tau * q(i, k));
    }
    team.sync();
  }
}

// Readies q for the product of n - 1 reflectors that start below the diagonal of `kept`, which may
// be q itself. They move to q.from(1, 1).
INLINE void shift_reflectors(const Team& team, Matrix q, Matrix kept, int n) {
  for (int i = team.lane; i < n; i += team.size) {
    for (int j = n - 1; j >= 0; j--) q(i, j) = j > 0 && j < i ? kept(i, j - 1) : number(i == j);
  }
  team.sync();
}

INLINE void form_shifted_product(const Team& team, Matrix q, Matrix kept, int n,
                                 const Value* taus) {
  shift_reflectors(team, q, kept, n);
  form_product(team, q.from(1, 1), n - 1, n - 1, n - 1, taus);
}

// A similarity that clears all below the subdiagonal, which it leaves real. Of a Hermitian matrix,
// what lies above the diagonal is then out of date.
INLINE void reduce_to_hessenberg(const Team& team, Matrix a, int n, bool hermitian, Value* taus) {
  for (int k = 0; k < n - 1; k++) {
    const int rest = n - k - 1, top = hermitian ? k + 1 : 0;
    const Matrix v = a.from(k + 1, k);
    const Value tau = clear_column(team, v, rest, rest + 1, taus + k);
    reflect<true>(team, v, tau, a.from(top, k + 1).transposed(), rest, n - top);
  }
}
