#include "sections/ranking.h"

#include <Eigen/Eigenvalues>

namespace scanstain {
namespace {

/// A column that does not vary becomes 0.
Eigen::MatrixXd standardised(const FeatureTable& table) {
  Eigen::MatrixXd values(table.rows.size(), table.columns.size());
  for (int row = 0; row < values.rows(); ++row)
    values.row(row) = Eigen::RowVectorXd::Map(table.rows[row].data(), values.cols());
  for (auto column : values.colwise()) {
    const Eigen::ArrayXd given = column;
    const double mean = given.isNaN().select(0, given).sum() / static_cast<double>((!given.isNaN()).count());
    column = given.isNaN().select(0, given - mean);
    column *= column.norm() > 1e-9 * std::abs(mean) ? 1 / column.norm() : 0;
  }
  return values;
}

}  // namespace

Ranking rank_rows(const FeatureTable& table) {
  Ranking ranking{std::vector<double>(table.rows.size(), NAN), std::vector<double>(table.columns.size(), NAN)};
  const Eigen::MatrixXd values = standardised(table);
  if (!(values.squaredNorm() > 0)) return ranking;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(values.transpose() * values);
  Eigen::VectorXd loadings = solver.eigenvectors().rightCols<1>();
  constexpr double kNothing = 1e-6;
  double lean = 0;
  for (int i = 0; i < loadings.size(); ++i) lean += is_density_column(table.columns[i]) ? loadings[i] : 0;
  for (int i = 0; std::abs(lean) < kNothing; ++i) lean = loadings[i];  // then the first that counts is positive
  if (lean < 0) loadings = -loadings;
  const Eigen::ArrayXd projected = values * loadings;
  Eigen::ArrayXd::Map(ranking.scores.data(), projected.size()) =
      (projected - projected.minCoeff()) / (projected.maxCoeff() - projected.minCoeff());
  Eigen::VectorXd::Map(ranking.loadings.data(), loadings.size()) = loadings;
  ranking.explained_share = solver.eigenvalues().maxCoeff() / solver.eigenvalues().sum();
  return ranking;
}

}  // namespace scanstain
