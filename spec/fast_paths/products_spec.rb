# frozen_string_literal: true

# A product is taken in parts, which may overflow or vanish although the running product stays in range.
RSpec.describe "prod" do
  def products(matrix)
    [matrix.prod(axis: 1), matrix.transpose.dup.prod(axis: 0)].flat_map(&:to_a) << matrix[0, true].prod
  end

  { Gpuarr::SFloat => 127, Gpuarr::DFloat => 1023, Gpuarr::SComplex => 127, Gpuarr::DComplex => 1023 }
    .each do |type, highest|
    [[1, 100], [1, 200_002], [700, 70], [3, 5002]].each do |rows, length|
      it "is zero after a zero in #{type}#{[rows, length]}" do
        expect(products(type.zeros(rows, 1) + type.new(length).seq * 1e9)).to all(eq(0))
      end

      it "is exact where large and small factors alternate in #{type}#{[rows, length]}" do
        [2.0, 2.0**highest].each do |large|
          matrix = type.cast([large, 1 / large]).tile(rows, length / 2)
          matrix[true, -1] *= -3

          expect(products(matrix)).to all(eq(-3))
        end
      end

      it "reaches both ends of the range in #{type}#{[rows, length]}" do
        { [highest - 40, 40] => 2.0**highest, [-highest, -20] => 2.0**(-highest - 20), [highest, 1] => Float::INFINITY,
          [-highest] * 5 => 0, [highest] * 5 => Float::INFINITY }.each do |powers, product|
          matrix = type.ones(rows, length)
          matrix[true, 0...powers.size] = powers.map { 2.0**_1 }

          expect(products(matrix)).to all(eq(product))
        end
      end
    end
  end
end
