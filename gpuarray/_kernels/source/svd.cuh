// The singular value decomposition of a matrix no wider than tall, by way of a
// bidiagonal one.

// Of the upper triangular 2 by 2 matrix with these entries, whose diagonal is
// not 0.
INLINE Real smaller_singular_value(Real first, Real coupling, Real last) {
  first = magnitude(first), last = magnitude(last);
  const Real twice_larger = rotation(first + last, coupling).length +
                            rotation(first - last, coupling).length;
  return 2 * first * (last / twice_larger);
}

INLINE void sweep_shifted(Real *d, Real *e, int low, int high, Rotations left,
                          Rotations right) {
  const Real shift = smaller_singular_value(d[high - 1], e[high - 1], d[high]);
  Real diagonal = d[low], coupling = e[low], bulge = coupling;
  Real x = (magnitude(diagonal) - shift) *
           (copysign((Real)1, diagonal) + shift / diagonal);
  for (int k = low; k < high; k++) {
    Real next = d[k + 1];
    const Real next_coupling = k + 1 < high ? e[k + 1] : 0;
    const Rotation across = rotation(x, bulge);
    right.note(k, across);
    if (k > low)
      e[k - 1] = across.length;
    const Rotation down =
        rotation(fma(across.c, diagonal, across.s * coupling), across.s * next);
    left.note(k, down);
    d[k] = down.length;
    coupling = fma(across.c, coupling, -across.s * diagonal), next *= across.c;
    x = fma(down.c, coupling, down.s * next);
    diagonal = fma(down.c, next, -down.s * coupling);
    bulge = down.s * next_coupling, coupling = down.c * next_coupling;
  }
  d[high] = diagonal, e[high - 1] = x;
}

// Demmel and Kahan's sweep. It subtracts nothing, and carries a 0 on the
// diagonal to the end.
INLINE void sweep_unshifted(Real *d, Real *e, int low, int high, Rotations left,
                            Rotations right) {
  Rotation across = {1, 0, 0}, down = {1, 0, 0};
  for (int k = low; k < high; k++) {
    across = rotation(d[k] * across.c, e[k]);
    if (k > low)
      e[k - 1] = down.s * across.length;
    down = rotation(down.c * across.length, d[k + 1] * across.s);
    d[k] = down.length;
    right.note(k, across), left.note(k, down);
  }
  const Real last = d[high] * across.c;
  d[high] = last * down.c, e[high - 1] = last * down.s;
}

INLINE void sweep_bidiagonal(Real *d, Real *e, int low, int high, Real floor,
                             Rotations left, Rotations right) {
  Real least = infinity(), most = 0;
  for (int k = low; k <= high; k++) {
    if (magnitude(d[k]) <= floor)
      d[k] = 0;
    least = fmin(least, magnitude(d[k]));
    most = fmax(most, fmax(magnitude(d[k]), k < high ? magnitude(e[k]) : 0));
  }
  if (least <= EPSILON * most)
    sweep_unshifted(d, e, low, high, left, right);
  else
    sweep_shifted(d, e, low, high, left, right);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL_NAME(const Arguments args) {
  const Stack &input = args.stacks[0], &values = args.stacks[1];
  const Stack &u = args.stacks[2], &vh = args.stacks[3];
  const int m = args.m, n = args.n, k = args.k;

  for_each_job(args, args.count, [&](Team team, int64 matrix) {
    Value *left_taus = team.take_notes<Value>(n),
          *right_taus = team.take_notes<Value>(n);
    Real *d = team.take_notes<Real>(n), *e = team.take_notes<Real>(n);
    const Rotations left = {team.take_notes<Real>(n), team.take_notes<Real>(n)};
    const Rotations right = {team.take_notes<Real>(n),
                             team.take_notes<Real>(n)};
    int *order = team.take_notes<int>(n), *range = team.take_notes<int>(2);
    // `a` turns into U. `w` is the transpose of Vh, as the rows are cleared
    // without conjugating.
    const Matrix a = {team.room, 1, pitch_for(m)},
                 w = {&a(0, k), 1, pitch_for(n)};
    team.load(a, input, matrix, m, n);
    const Real undo = team.normalize(args, a, m, n);

    // Columns and rows take turns in one loop, as do U and Vh below: each call
    // is slow to compile.
#pragma unroll 1
    for (int turn = 0; turn < 2 * n - 1; turn++) {
      const int j = turn / 2, is_row = turn % 2;
      const Matrix corner =
          is_row ? a.from(j, j + 1).transposed() : a.from(j, j);
      clear_column(team, corner, is_row ? n - j - 1 : m - j,
                   is_row ? m - j : n - j,
                   (is_row ? right_taus : left_taus) + j);
    }
    for (int i = team.lane; i < n; i += team.size) {
      d[i] = real_part(a(i, i)), e[i] = i + 1 < n ? real_part(a(i, i + 1)) : 0;
    }
    team.sync();
    if (u.wanted()) {
      shift_reflectors(team, w, a.transposed(), n);
#pragma unroll 1
      for (int is_u = 0; is_u < 2; is_u++) {
        form_product(team, is_u ? a : w.from(1, 1), is_u ? m : n - 1,
                     is_u ? k : n - 1, is_u ? n : n - 1,
                     is_u ? left_taus : right_taus);
      }
    }
    // Within a cluster the shifts are only noise, so a tighter tolerance would
    // add sweeps and error.
    iterate(
        args, team, d, e, n, range, 4 * EPSILON, u.wanted(),
        [&](int low, int high, Real floor) {
          sweep_bidiagonal(d, e, low, high, floor, left, right);
        },
        [&](int low, int high) {
#pragma unroll 1
          for (int is_u = 0; is_u < 2; is_u++) {
            const Rotations turns = {is_u ? left.c : right.c,
                                     is_u ? left.s : right.s};
            turns.apply(team,
                        {is_u ? a.start : w.start, 1, pitch_for(is_u ? m : n)},
                        is_u ? m : n, low, high);
          }
        });

    sort_places(team, d, n, order, [](Real x) { return -magnitude(x); });
    for (int j = team.lane; j < n; j += team.size) {
      values.at<Real>(matrix, j) = magnitude(d[order[j]]) * undo;
    }
    if (!u.wanted())
      return;
    team.for_each_of(u, m, k, [&](int i, int j) {
      u.at(matrix, i, j) = a(i, j < n ? order[j] : j);
    });
    team.for_each_of(vh, n, n, [&](int j, int i) {
      vh.at(matrix, j, i) = d[order[j]] < 0 ? -w(i, order[j]) : w(i, order[j]);
    });
  });
}
