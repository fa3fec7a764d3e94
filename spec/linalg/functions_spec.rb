# frozen_string_literal: true

require "json"
require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg's matrix functions" do
  include Matrices

  dfloat = Gpuarr::DFloat

  File.readlines("#{__dir__}/../fixtures/linalg/functions.jsonl").map { JSON.parse(_1) }.each do |row|
    row["results"].each do |name, expected|
      it "has #{name} right for #{row["name"]}" do
        expect_close(la.public_send(name, recorded(row["matrix"])), recorded(expected), dfloat)
      end
    end
  end

  Matrices::TYPES.product([1, 6, 110]).each do |type, side|
    context "with a #{type} of #{side} rows" do
      let(:a) { random(type, side, side) }

      it "has a principal root, a logarithm and a sign, which are complex" do
        root, logarithm, sign = results = %i[sqrtm logm signm].map { la.public_send(_1, a) }

        expect(results).to all(be_a(type::UPCAST[Complex]))
        [[product(root, root), a], [la.expm(logarithm), a], [product(sign, sign), identity(side)],
         [product(sign, a), product(a, sign)]].each { expect_close(_1, _2, type, slack: 1e4) }
        [root, product(sign, a)].each { expect(la.eigvals(_1).real.min).to be > -1e-4 }
      end

      it "obeys the identities of the circular and hyperbolic functions" do
        { %i[sinm cosm tanm] => 1, %i[sinhm coshm tanhm] => -1 }.each do |names, sign|
          sine, cosine, tangent = results = names.map { la.public_send(_1, a) }
          expect(results).to all(be_a(type))
          expect_close(on_cpu { identity(side) - product(sine, sine) * sign }, product(cosine, cosine), type)
          # Many complex eigenvalues cost the tangent digits, which shows only in double precision.
          expect_close(product(tangent, cosine), sine, type, slack: type::EPSILON < 1e-9 ? 1000 * side : 500)
        end
      end
    end
  end

  %i[expm sinm cosm tanm sinhm coshm tanhm].each do |name|
    it "scales each matrix of a batch by itself in #{name}" do
      batch = on_cpu { random(dfloat, 3, 4, 4) * dfloat[1e-9, 1, 40].reshape(3, 1, 1) }
      results = la.public_send(name, batch)

      3.times { expect_close(results[_1, false], la.public_send(name, batch[_1, false]), dfloat) }
    end
  end

  it "gives a real matrix real results, unless it has a negative eigenvalue" do
    a = dfloat[[1, -2, 0], [3, 1, 1], [1, 0, 2]]

    %i[sqrtm logm signm].each { expect(la.public_send(_1, a).imag.to_a.flatten).to all(eq(0)) }
    expect(la.sqrtm(-Gpuarr::DComplex[[4]]).to_a).to eq([[2i]])
  end

  it "takes the root of a singular matrix whose zeros are not defective" do
    projector = [[0, 1, 1], [0, 1, 1], [0, 0, 0]]

    expect_close(la.sqrtm(projector), projector, dfloat)
    expect(la.sqrtm(dfloat[0, 4, 0].diag).real).to eq(dfloat[0, 2, 0].diag)
  end

  it "raises where the function does not exist" do
    expect { la.sqrtm([[0, 1], [0, 0]]) }.to raise_error(la::LapackError, /zero is a defective eigenvalue/)
    expect { la.logm([[1, 1], [0, 0]]) }.to raise_error(la::LapackError, /singular/)
    expect { la.signm([[0, -1], [1, 0]]) }.to raise_error(la::LapackError, /imaginary axis/)
  end
end
