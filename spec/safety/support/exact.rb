# frozen_string_literal: true

# Functions of Rationals, to far more bits than a Float has. Each is nil where it has no real, finite value.
class Exact
  # Beyond this, exp is out of the range of any float.
  FAR = 800

  def self.constants_at(bits) = (@constants ||= {})[bits] ||= yield

  # A tiny argument has a tiny result, and a huge angle must be reduced, so both need more bits.
  def initialize(*arguments)
    @bits = (128 + arguments.sum { exponent(_1).abs }).ceil(-2)
    @one = 1 << @bits
  end

  # By Newton's method, since Integer.sqrt is wrong for some large numbers in Ruby 3.1.
  def sqrt(x)
    square = (x * @one * @one).to_i
    return (0r if square == 0) if square <= 0

    root = 2 << square.bit_length / 2
    root = (root + square / root) / 2 while root * root > square
    Rational(root, @one)
  end

  def cbrt(x) = exp(log(x.abs) / 3) * (x <=> 0)

  def hypot(x, y) = sqrt(x * x + y * y)

  def exp(x)
    twos, rest = x.clamp(-FAR, FAR).divmod(ln2)
    rest = fixed(rest)
    series(@one) { |term, n| (term * rest >> @bits) / n } * 2**twos
  end

  def exp2(x) = exp(x * ln2)

  def exp10(x) = exp(x * log(10r))

  def expm1(x) = exp(x) - 1

  def power(x, y) = (exp(y * log(x.abs)) * (x < 0 && y.to_i.odd? ? -1 : 1) if x > 0 || y.denominator == 1)

  def log(x)
    return if x <= 0

    scaled = x / 2**exponent(x)
    2 * odd_series((scaled - 1) / (scaled + 1), 1) + exponent(x) * ln2
  end

  def log2(x) = log(x)&./(ln2)

  def log10(x) = log(x)&./(log(10r))

  def log1p(x) = log(1 + x)

  def sin(x)
    angle = fixed(x % (2 * pi))
    series(angle) { |term, n| -(term * angle * angle >> 2 * @bits) / (2 * n * (2 * n + 1)) }
  end

  def cos(x) = sin(x + pi / 2)

  def tan(x) = sin(x) / cos(x)

  def atan(x) = x.abs > 0.3 ? 2 * atan(x / (1 + sqrt(1 + x * x))) : odd_series(x, -1)

  def atan2(y, x) = atan(y / x) + (x < 0 ? pi * (y <=> 0) : 0)

  def asin(x) = (2 * atan(x / (1 + sqrt(1 - x * x))) if x.abs <= 1)

  def acos(x)
    return if x.abs > 1

    x == 1 ? 0r : pi / 2 - asin(x)
  end

  def sinh(x) = (exp(x) - exp(-x)) / 2

  def cosh(x) = (exp(x) + exp(-x)) / 2

  def tanh(x) = sinh(x) / cosh(x)

  def asinh(x) = log(x.abs + sqrt(x * x + 1)) * (x <=> 0)

  def acosh(x) = (log(x + sqrt(x * x - 1)) if x >= 1)

  def atanh(x) = (log((1 + x) / (1 - x)) / 2 if x.abs < 1)

  def erf(x) = 1 - erfc(x)

  # Laplace's continued fraction converges quickly for large arguments, and the series for small ones.
  def erfc(x)
    return 2 - erfc(-x) if x < 0
    return bell(x) / 80.downto(1).reduce(x) { |tail, n| rounded(x + n / 2r / tail) } if x > 3

    square = fixed(2 * x * x)
    1 - 2 * bell(x) * series(fixed(x)) { |term, n| (term * square >> @bits) / (2 * n + 1) }
  end

  private

  def bell(x) = exp(-x * x) / sqrt(pi)

  def exponent(x) = x.numerator.abs.bit_length - x.denominator.bit_length

  def fixed(x) = (x * @one).to_i

  def rounded(x) = Rational(fixed(x), @one)

  def ln2 = Exact.constants_at([:ln2, @bits]) { 2 * odd_series(1/3r, 1) }

  def pi = Exact.constants_at([:pi, @bits]) { 4 * atan(1r) }

  # Adds up fixed-point terms, each of which the block makes from the one before.
  def series(term)
    total = term
    1.step { |n| (term = yield(term, n)).abs > 1 ? total += term : break }
    Rational(total, @one)
  end

  # atanh if the sign is 1, and atan if it is -1.
  def odd_series(x, sign)
    square = fixed(x * x) * sign
    series(fixed(x)) { |term, n| (term * square >> @bits) * (2 * n - 1) / (2 * n + 1) }
  end
end
