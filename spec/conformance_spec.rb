# frozen_string_literal: true

require_relative "support/conformance_case"

RSpec.describe "Conformance to Numo" do
  ConformanceCase.by_area.each do |area, cases|
    describe area do
      cases.each do |recorded|
        it recorded.id do
          fusion_modes.each do |mode|
            complaint = with_fusion(mode) { recorded.complaint(recorded.outcome) }
            expect(complaint).to be_nil, "with fusion #{mode}: #{complaint}"
          end
        end
      end
    end
  end
end
